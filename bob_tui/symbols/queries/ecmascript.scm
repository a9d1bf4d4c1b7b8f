(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name) @variable
(assignment_expression left: [(identifier) (member_expression)] @name right: (class)) @class
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]) @function
(assignment_expression
  left: (member_expression) @name
  right: (assignment_expression right: [(arrow_function) (function_expression)])) @function
(pair key: (_) @name value: [(arrow_function) (function_expression) (generator_function)]) @method
(class name: (_) @name) @class
(function_expression name: (_) @name) @function

(arrow_function parameter: (identifier) @local)
(pair key: (property_identifier) @label)
[(arrow_function) (function_expression) (generator_function)] @scope

(import_statement) @import
(export_statement source: (_)) @import
(variable_declarator
  value: (call_expression function: (identifier) @_require)
  (#eq? @_require "require")) @import
