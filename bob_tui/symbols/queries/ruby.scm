(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(alias name: (_) @name) @method
(assignment left: (constant) @name right: (lambda)) @function
(assignment left: [(constant) (scope_resolution)] @name) @constant
(call
  method: (identifier) @_macro
  arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_macro "attr_reader" "attr_writer" "attr_accessor")) @field
(call
  method: (identifier) @_macro
  arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_macro "alias_method" "define_method")) @method

(method_parameters (identifier) @local)
(assignment left: (identifier) @local)

(call method: (identifier) @_require (#any-of? @_require "require" "require_relative")) @import
