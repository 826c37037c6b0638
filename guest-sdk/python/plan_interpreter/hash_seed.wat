;; Python draws the seed of its string hashes as it starts, which is while the interpreter is built,
;; so the order of a set would differ between machines. componentize-py has no setting for that, but
;; it links in any native library that it finds, and a library's constructor runs before Python does.
(module
  (@dylink.0 (mem-info (memory 17 0)) (needed "libc.so"))
  (import "env" "memory" (memory 0))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "setenv" (func $setenv (param i32 i32 i32) (result i32)))
  (data (global.get $base) "PYTHONHASHSEED\000\00")
  (func (export "__wasm_call_ctors")
    (drop (call $setenv (global.get $base) (i32.add (global.get $base) (i32.const 15)) (i32.const 1)))))
