; `Type value(argument);` in a body reads like a prototype.
(compound_statement (declaration declarator: (function_declarator declarator: (identifier) @local)))
(parameter_declaration declarator: [(identifier) @local (_ declarator: (identifier) @local)])

(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(type_definition declarator: (type_identifier) @name) @type
(pointer_declarator declarator: (type_identifier) @name) @type
(array_declarator declarator: (type_identifier) @name) @type
(function_declarator declarator: (type_identifier) @name) @type
(function_declarator declarator: [(identifier) (field_identifier)] @name) @function
(function_declarator declarator: (parenthesized_declarator (identifier) @name)) @function
(field_declaration declarator: (field_identifier) @name) @field
(pointer_declarator declarator: (field_identifier) @name) @field
(array_declarator declarator: (field_identifier) @name) @field
(declaration declarator: (identifier) @name) @variable
(init_declarator declarator: (identifier) @name) @variable
(pointer_declarator declarator: (identifier) @name) @variable
(array_declarator declarator: (identifier) @name) @variable

[(compound_statement) (parameter_list)] @scope
(preproc_include) @import
