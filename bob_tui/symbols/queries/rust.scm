(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @constant
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @type
(mod_item name: (_) @name) @module
(macro_definition name: (_) @name) @macro
(const_item name: (_) @name value: (closure_expression)) @function
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(field_declaration name: (_) @name) @field
(impl_item type: (_) @name) @impl

; Macros such as `cfg_if!` wrap ordinary items, which the grammar leaves as bare tokens.
(source_file (macro_invocation (token_tree) @embedded))
(declaration_list (macro_invocation (token_tree) @embedded))

(parameter pattern: (identifier) @local)
(let_declaration pattern: (identifier) @local)

(use_declaration) @import
