; A runtime's code with a moving collector, objects that were optimized away, and a flag after a call.
declare void @call_out(i64)
declare i64 @llvm.experimental.deoptimize.i64(...)
declare void @llvm.experimental.deoptimize.isVoid(...)
declare void @llvm.experimental.stackmap(i64, i32, ...)
@is_invalid = external global i32
@eight = global i64 8

define internal i64 @inner(ptr addrspace(1) %cell, i64 %invalidates, i8 %narrow)
    alwaysinline uwtable gc "statepoint-example" {
  %distance = load volatile i64, ptr @eight
  %field = getelementptr i8, ptr addrspace(1) %cell, i64 %distance
  store volatile i64 7, ptr addrspace(1) %field
  call void @call_out(i64 %invalidates) [ "deopt"(i64 2, i32 0, i32 1, i32 4, ptr addrspace(1) %cell) ]
  %number = load volatile i64, ptr addrspace(1) %field
  %flag = load volatile i32, ptr @is_invalid
  %is_valid = icmp eq i32 %flag, 0
  br i1 %is_valid, label %done, label %exit
done:
  ret i64 %number
exit:
  %result = call i64 (...) @llvm.experimental.deoptimize.i64(i32 0) [ "deopt"(
      i64 2, i32 1, i32 4, i32 5, i32 0, i32 4, ptr addrspace(1) poison, i32 0, i8 %narrow, i32 1, i64 %number,
      i64 200, i32 -1, i32 2, i32 5, i32 0, i32 4, ptr addrspace(1) %cell) ]
  ret i64 %result
}

define i64 @outer(ptr addrspace(1) %cell, i64 %invalidates, i8 %narrow) uwtable gc "statepoint-example" {
  %result = call i64 @inner(ptr addrspace(1) %cell, i64 %invalidates, i8 %narrow) [ "deopt"(
      i64 1, i32 0, i32 1, i32 5, i32 0,
      i64 100, i32 -1, i32 1, i32 4, ptr addrspace(1) %cell) ]
  ret i64 %result
}

; Its record is not a statepoint's.
define void @other_user(i64 %value) uwtable {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 77, i32 0, i64 %value)
  ret void
}

define internal void @constructor() uwtable {
  call void (...) @llvm.experimental.deoptimize.isVoid(i32 1) [ "deopt"(i64 9, i32 0, i32 0) ]
  ret void
}

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @constructor, ptr null }]
