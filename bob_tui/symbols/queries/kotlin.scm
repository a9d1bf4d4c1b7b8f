(class_declaration "interface" name: (_) @name) @interface
(class_declaration name: (_) @name (enum_class_body)) @enum
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @object
(companion_object name: (_) @name) @object
(type_alias type: (_) @name) @type
(enum_entry (identifier) @name) @constant
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @constructor
(property_declaration (variable_declaration (identifier) @name) [(lambda_literal) (anonymous_function)]) @function
(property_declaration (variable_declaration (identifier) @name)) @variable
(class_parameter ["val" "var"] . (identifier) @name) @field

(parameter . (identifier) @local)
[(lambda_literal) (anonymous_initializer) (getter) (setter)] @scope

(import) @import
