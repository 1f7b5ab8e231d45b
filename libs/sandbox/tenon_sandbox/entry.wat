;; One entry into the guest as one call, since each call from Python costs more than a small script does.
;;
;; $block is the address of these 32-bit words in the guest's memory:
;;    0  the driver's `enter`     12  the message's address    20  1 if the entry ended well   32  the memory's pages
;;    4  the driver's `take`      16  its length               24  the outbox's address        36  scratch, to 56
;;    8  `undefined`                                           28  its length
(module
  (import "env" "table" (table 1 funcref))
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (import "guest" "memory" (memory 1))
  (import "guest" "new_number" (func $new_number (param i64) (result i32)))
  (import "guest" "new_string" (func $new_string (param i32 i32) (result i32)))
  (import "guest" "get_string" (func $get_string (param i32) (result i32)))
  (import "guest" "call_function" (func $call_function (param i32 i32 i32 i32 i32) (result i32)))
  (import "guest" "execute_pending_jobs" (func $execute_pending_jobs (result i32)))
  (import "guest" "free_value" (func $free_value (param i32)))
  (import "guest" "qjs_last_ptr" (func $last_address (result i32)))
  (import "guest" "qjs_last_len" (func $last_length (result i32)))
  (global $block (export "block") (mut i32) (i32.const 0))
  (elem (i32.const 0) $random)

  ;; WASI asks for the memory of the module that calls it.
  (export "memory" (memory 0))

  ;; 53 bits of WASI's secure generator, as a number from 0 up to 1.
  (func $random (result i32)
    (if (call $random_get (i32.add (global.get $block) (i32.const 48)) (i32.const 8)) (then unreachable))
    (call $new_number (i64.reinterpret_f64 (f64.mul
      (f64.convert_i64_u (i64.shr_u (i64.load offset=48 (global.get $block)) (i64.const 11)))
      (f64.const 0x1p-53)))))

  ;; Calls a function with the first $count handles at 36. Its result's handle is left at 40.
  (func $call (param $function i32) (param $count i32) (result i32)
    (call $call_function (local.get $function) (i32.load offset=8 (global.get $block))
      (i32.add (global.get $block) (i32.const 36)) (local.get $count) (i32.add (global.get $block) (i32.const 40))))

  (func (export "enter") (local $block i32) (local $message i32)
    (local.set $block (global.get $block))
    (i32.store offset=20 (local.get $block) (i32.const 0))
    (block $failed
      (local.set $message
        (call $new_string (i32.load offset=12 (local.get $block)) (i32.load offset=16 (local.get $block))))
      (br_if $failed (i32.eqz (local.get $message)))
      (i32.store offset=36 (local.get $block) (local.get $message))
      (br_if $failed (call $call (i32.load (local.get $block)) (i32.const 1)))
      (call $free_value (i32.load offset=40 (local.get $block)))
      (call $free_value (local.get $message))
      (loop $jobs (br_if $jobs (i32.gt_s (call $execute_pending_jobs) (i32.const 0))))
      (br_if $failed (call $call (i32.load offset=4 (local.get $block)) (i32.const 0)))
      (br_if $failed (call $get_string (i32.load offset=40 (local.get $block))))
      (call $free_value (i32.load offset=40 (local.get $block)))
      (i32.store offset=24 (local.get $block) (call $last_address))
      (i32.store offset=28 (local.get $block) (call $last_length))
      (i32.store offset=20 (local.get $block) (i32.const 1)))
    (i32.store offset=32 (local.get $block) (memory.size))))
