(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @method
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(method_elem name: (_) @name) @method
(field_declaration name: (_) @name) @field
(var_spec name: (identifier) @name value: (expression_list . (func_literal) .)) @function
(var_spec name: (identifier) @name) @variable
(const_spec (identifier) @name) @constant

(parameter_declaration name: (_) @local)
(short_var_declaration left: (expression_list (identifier) @local))
(func_literal) @scope

(import_spec) @import
