; inherits c
(namespace_definition name: (_) @name) @namespace
(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(function_declarator
  declarator: [(qualified_identifier) (destructor_name) (operator_name) (template_function)] @name) @function
(operator_cast) @name @function
(function_definition declarator: (qualified_identifier name: (operator_cast)) @name) @function
(init_declarator declarator: (qualified_identifier) @name) @variable
(reference_declarator (field_identifier) @name) @field
