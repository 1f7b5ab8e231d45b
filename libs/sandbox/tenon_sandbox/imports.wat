;; What the guest imports beside WASI. None of it is Python: wasmtime's table of Python functions is not thread-safe.
;; No module loads, and the only native function is the one that entry.wat puts in the table.
(module
  (type $native (func (result i32)))
  (table (export "table") 1 funcref)
  (func (export "host_call") (param i32 i32 i32 i32 i32) (result i32) (call_indirect (type $native) (i32.const 0)))
  (func (export "host_interrupt") (result i32) (i32.const 0))
  (func (export "host_module_normalize") (param i32 i32 i32 i32 i32) (result i32) (i32.const 0))
  (func (export "host_module_load") (param i32 i32 i32) (result i32) (i32.const 0)))
