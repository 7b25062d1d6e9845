declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.ctpop.i32(i32)

; Records a run-time error unless the condition holds. The first error stays.
define internal void @esterel.require(i1 %holds, i32* %error, i32 %code) alwaysinline nounwind {
  br i1 %holds, label %done, label %fail, !prof !{!"branch_weights", i32 2000, i32 1}
fail:
  %before = load i32, i32* %error
  %is_first = icmp eq i32 %before, 0
  %after = select i1 %is_first, i32 %code, i32 %before
  store i32 %after, i32* %error
  br label %done
done:
  ret void
}

define internal i32 @esterel.state_size() alwaysinline nounwind {
  %end = getelementptr %esterel.state, %esterel.state* null, i32 1
  %size = ptrtoint %esterel.state* %end to i32
  ret i32 %size
}

define internal void @esterel.clear(%esterel.state* %state, i32 %size) nounwind {
start:
  %bytes = bitcast %esterel.state* %state to i8*
  br label %again
again:
  %index = phi i32 [ 0, %start ], [ %next, %again ]
  %byte = getelementptr i8, i8* %bytes, i32 %index
  store i8 0, i8* %byte
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, %size
  br i1 %more, label %again, label %done
done:
  ret void
}

define internal i32 @esterel.text_length(i8* %text) nounwind {
start:
  br label %again
again:
  %index = phi i32 [ 0, %start ], [ %next, %again ]
  %at = getelementptr i8, i8* %text, i32 %index
  %character = load i8, i8* %at
  %next = add i32 %index, 1
  %more = icmp ne i8 %character, 0
  br i1 %more, label %again, label %done
done:
  ret i32 %index
}

; Copies at most `capacity` characters, and a null.
define internal void @esterel.copy_text(i8* %to, i8* %from, i32 %capacity) nounwind {
start:
  br label %again
again:
  %index = phi i32 [ 0, %start ], [ %next, %again ]
  %source = getelementptr i8, i8* %from, i32 %index
  %target = getelementptr i8, i8* %to, i32 %index
  %character = load i8, i8* %source
  %has_room = icmp ult i32 %index, %capacity
  %kept = select i1 %has_room, i8 %character, i8 0
  store i8 %kept, i8* %target
  %next = add i32 %index, 1
  %more = icmp ne i8 %kept, 0
  br i1 %more, label %again, label %done
done:
  ret void
}

define internal i1 @esterel.same_text(i8* %left, i8* %right) nounwind {
start:
  br label %again
again:
  %index = phi i32 [ 0, %start ], [ %next, %again ]
  %at_left = getelementptr i8, i8* %left, i32 %index
  %at_right = getelementptr i8, i8* %right, i32 %index
  %one = load i8, i8* %at_left
  %other = load i8, i8* %at_right
  %same = icmp eq i8 %one, %other
  %goes_on = icmp ne i8 %one, 0
  %next = add i32 %index, 1
  %more = and i1 %same, %goes_on
  br i1 %more, label %again, label %done
done:
  ret i1 %same
}

; The bit fields of __ExecStatus, from the lowest: start 1, kill 2, active 4, suspended 8, prev_active 16 and
; prev_suspended 32.
define internal void @esterel.report_task(i32* %flags, i1 %active, i1 %started, i1 %resumed, i1 %returned) nounwind {
  %before = load i32, i32* %flags
  %old = and i32 %before, 12
  %previous = shl i32 %old, 2
  %old_active = and i32 %before, 4
  %was_active = icmp ne i32 %old_active, 0
  %goes_on = select i1 %started, i1 false, i1 %active
  %ends_well = or i1 %goes_on, %returned
  %kills = select i1 %ends_well, i1 false, i1 %was_active
  %kill = select i1 %kills, i32 2, i32 0
  %running = select i1 %resumed, i32 4, i32 12
  %if_active = select i1 %started, i32 5, i32 %running
  %now = select i1 %active, i32 %if_active, i32 0
  %events = or i32 %now, %kill
  %after = or i32 %events, %previous
  store i32 %after, i32* %flags
  ret void
}

; A task that is active is told to stop.
define internal void @esterel.reset_task(i32* %flags) nounwind {
  %before = load i32, i32* %flags
  %active = and i32 %before, 4
  %kill = lshr i32 %active, 1
  store i32 %kill, i32* %flags
  ret void
}
