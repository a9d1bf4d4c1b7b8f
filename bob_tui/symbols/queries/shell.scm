(function_definition name: (_) @name) @function
(program (variable_assignment name: (variable_name) @name) @variable)
(declaration_command (variable_assignment name: (variable_name) @name)) @variable

(command name: (command_name) @_source (#any-of? @_source "source" ".")) @import
