; What runtime/engine.c does, for a machine that has no C compiler. The context is that of
; runtime/engine.h: machine, present, emitted, inputs, outputs, host, batch, played, answers, ends, python, status.
%esterel.context = type { %esterel.state*, i32*, i32*, i64*, i64*, i64*, %esterel.batch*, i64*, i64*, i32*,
                          void (i32, i64*)*, i32 }
; Instants, present, forbidden, forced, inputs, emitted, outputs. A `size_t` is as large as a pointer.
%esterel.batch = type { i8*, i32*, i32*, i32*, i8**, i32*, i8** }

@esterel.callback = internal global void (i32, i64*)* null

define internal void @esterel.python(i32 %object, i64* %slots) nounwind {
  %callback = load void (i32, i64*)*, void (i32, i64*)** @esterel.callback
  call void %callback(i32 %object, i64* %slots)
  ret void
}

; From the bit fields of __ExecStatus to ESTEREL_STARTED, ESTEREL_SUSPENDED and ESTEREL_KILLED.
define internal i32 @esterel.task_events(i32* %address) nounwind {
  %flags = load i32, i32* %address
  %started = and i32 %flags, 1
  %kill = and i32 %flags, 2
  %killed = shl i32 %kill, 1
  %suspend = and i32 %flags, 8
  %suspended = lshr i32 %suspend, 2
  %two = or i32 %started, %killed
  %all = or i32 %two, %suspended
  ret i32 %all
}

define i64 @esterel_perform(%esterel.context* %address, i32 %command, i64 %number) nounwind {
  %context = load %esterel.context, %esterel.context* %address
  %state = extractvalue %esterel.context %context, 0
  %present = extractvalue %esterel.context %context, 1
  %emitted = extractvalue %esterel.context %context, 2
  %inputs = extractvalue %esterel.context %context, 3
  %outputs = extractvalue %esterel.context %context, 4
  %callback = extractvalue %esterel.context %context, 10
  store void (i32, i64*)* %callback, void (i32, i64*)** @esterel.callback
  %index = trunc i64 %number to i32
  %bytes = call i32 @esterel.state_size()
  switch i32 %command, label %size [ ; of the machine, which is all state
    i32 2, label %restart
    i32 3, label %step
    i32 4, label %task
    i32 5, label %set_results
    i32 7, label %check_batch
    i32 8, label %run_batch
    i32 9, label %play ]
check_batch:
  %accepted = call i64 @esterel.check_batch(%esterel.context* %address)
  ret i64 %accepted
run_batch:
  %completed = call i64 @esterel.run_batch(%esterel.context* %address)
  ret i64 %completed
size:
  br label %done
restart:
  call void @esterel.clear(%esterel.state* %state, i32 %bytes)
  br label %done
step:
  %status = call i32 @esterel.step(%esterel.state* %state, i32* %present, i64* %inputs, i32* %emitted, i64* %outputs)
  br label %done
task:
  %events = call i32 @esterel.task(%esterel.state* %state, i32 %index, i64* %outputs)
  br label %done
set_results:
  call i32 @esterel.set_results(%esterel.state* %state, i32 %index, i64* %outputs)
  br label %done
play:
  %played = call i32 @esterel.play(%esterel.context* %address, i32 %index)
  br label %done
done:
  %result = phi i32 [ %bytes, %size ], [ 0, %restart ], [ %status, %step ], [ %events, %task ], [ 0, %set_results ],
                    [ %played, %play ]
  %wide = sext i32 %result to i64
  ret i64 %wide
}

define internal i64 @esterel.check_batch(%esterel.context* %address) noinline nounwind {
start:
  %context = load %esterel.context, %esterel.context* %address
  %described = extractvalue %esterel.context %context, 6
  %batch = load %esterel.batch, %esterel.batch* %described
  %count = extractvalue %esterel.batch %batch, 0
  %instants = ptrtoint i8* %count to i64
  %rows = extractvalue %esterel.batch %batch, 1
  %forbidden = extractvalue %esterel.batch %batch, 2
  %columns = extractvalue %esterel.batch %batch, 4
  %words = load i32, i32* @esterel.input_words
  br label %again
again:
  %instant = phi i64 [ 0, %start ], [ %next, %judge ]
  %row = phi i32* [ %rows, %start ], [ %next_row, %judge ]
  %is_left = icmp ult i64 %instant, %instants
  br i1 %is_left, label %each_word, label %done
each_word:
  %number = phi i32 [ 0, %again ], [ %next_number, %each_word ]
  %strays = phi i32 [ 0, %again ], [ %all_strays, %each_word ]
  %word = getelementptr i32, i32* %row, i32 %number
  %bits = load i32, i32* %word
  %forbidden_word = getelementptr i32, i32* %forbidden, i32 %number
  %mask = load i32, i32* %forbidden_word
  %stray = and i32 %bits, %mask
  %all_strays = or i32 %strays, %stray
  %next_number = add i32 %number, 1
  %more_words = icmp ult i32 %next_number, %words
  br i1 %more_words, label %each_word, label %judge
judge:
  %has_stray = icmp ne i32 %all_strays, 0
  %is_wrong = call i1 @esterel.refuses(i32* %row, i8** %columns, i64 %instant)
  %is_refused = or i1 %has_stray, %is_wrong
  %next = add i64 %instant, 1
  %next_row = getelementptr i32, i32* %row, i32 %words
  br i1 %is_refused, label %done, label %again
done:
  ret i64 %instant
}

define internal i64 @esterel.run_batch(%esterel.context* %address) noinline nounwind {
start:
  %context = load %esterel.context, %esterel.context* %address
  %state = extractvalue %esterel.context %context, 0
  %present = extractvalue %esterel.context %context, 1
  %inputs = extractvalue %esterel.context %context, 3
  %outputs = extractvalue %esterel.context %context, 4
  %described = extractvalue %esterel.context %context, 6
  %first_status = extractvalue %esterel.context %context, 11
  %batch = load %esterel.batch, %esterel.batch* %described
  %count = extractvalue %esterel.batch %batch, 0
  %instants = ptrtoint i8* %count to i64
  %rows = extractvalue %esterel.batch %batch, 1
  %forced = extractvalue %esterel.batch %batch, 3
  %given = extractvalue %esterel.batch %batch, 4
  %emitted_rows = extractvalue %esterel.batch %batch, 5
  %taken = extractvalue %esterel.batch %batch, 6
  %words = load i32, i32* @esterel.input_words
  %output_words = load i32, i32* @esterel.output_words
  br label %again
again:
  %instant = phi i64 [ 0, %start ], [ %next, %step ]
  %row = phi i32* [ %rows, %start ], [ %next_row, %step ]
  %emitted = phi i32* [ %emitted_rows, %start ], [ %next_emitted, %step ]
  %before = phi i32 [ %first_status, %start ], [ %status, %step ]
  %is_left = icmp ult i64 %instant, %instants
  br i1 %is_left, label %each_word, label %done
each_word:
  %number = phi i32 [ 0, %again ], [ %next_number, %each_word ]
  %word = getelementptr i32, i32* %row, i32 %number
  %bits = load i32, i32* %word
  %forced_word = getelementptr i32, i32* %forced, i32 %number
  %sensors = load i32, i32* %forced_word
  %both = or i32 %bits, %sensors
  %present_word = getelementptr i32, i32* %present, i32 %number
  store i32 %both, i32* %present_word
  %next_number = add i32 %number, 1
  %more_words = icmp ult i32 %next_number, %words
  br i1 %more_words, label %each_word, label %step
step:
  %status = call i32 @esterel.instant(%esterel.state* %state, i32* %present, i64* %inputs, i32* %emitted, i64* %outputs,
                                      i8** %given, i8** %taken, i64 %instant)
  %next = add i64 %instant, 1
  %next_row = getelementptr i32, i32* %row, i32 %words
  %next_emitted = getelementptr i32, i32* %emitted, i32 %output_words
  %fails = icmp slt i32 %status, 0
  br i1 %fails, label %done, label %again
done:
  %last = phi i32 [ %before, %again ], [ %status, %step ]
  %last_status = getelementptr %esterel.context, %esterel.context* %address, i32 0, i32 11
  store i32 %last, i32* %last_status
  ret i64 %instant
}

; See ESTEREL_PLAY.
define internal i32 @esterel.play(%esterel.context* %address, i32 %instants) nounwind {
start:
  %context = load %esterel.context, %esterel.context* %address
  %state = extractvalue %esterel.context %context, 0
  %present = extractvalue %esterel.context %context, 1
  %emitted = extractvalue %esterel.context %context, 2
  %inputs = extractvalue %esterel.context %context, 3
  %outputs = extractvalue %esterel.context %context, 4
  %played = extractvalue %esterel.context %context, 7
  %answers = extractvalue %esterel.context %context, 8
  %ends = extractvalue %esterel.context %context, 9
  %last_status = getelementptr %esterel.context, %esterel.context* %address, i32 0, i32 11
  br label %again
again:
  %instant = phi i32 [ 0, %start ], [ %next, %answer ]
  %given = phi i64* [ %played, %start ], [ %rest, %answer ]
  %used = phi i32 [ 0, %start ], [ %now_used, %answer ]
  %is_left = icmp ult i32 %instant, %instants
  %has_room = icmp ult i32 %used, 65536
  %goes_on = and i1 %is_left, %has_room
  br i1 %goes_on, label %step, label %done
step:
  %rest = call i64* @esterel.take_inputs(i64* %given, i32* %present, i64* %inputs)
  %status = call i32 @esterel.step(%esterel.state* %state, i32* %present, i64* %inputs, i32* %emitted, i64* %outputs)
  store i32 %status, i32* %last_status
  %fails = icmp slt i32 %status, 0
  br i1 %fails, label %done, label %answer
answer:
  %now_used = call i32 @esterel.give_outputs(i32* %emitted, i64* %outputs, i64* %answers, i32 %used)
  %end = getelementptr i32, i32* %ends, i32 %instant
  %bytes = mul i32 %now_used, 8
  store i32 %bytes, i32* %end
  %next = add i32 %instant, 1
  br label %again
done:
  ret i32 %instant
}

; Reads the count and the pairs of one instant, and gives where the next begins.
define internal i64* @esterel.take_inputs(i64* %given, i32* %present, i64* %inputs) nounwind {
start:
  %words = load i32, i32* @esterel.input_words
  %count = load i64, i64* %given
  %first = getelementptr i64, i64* %given, i32 1
  br label %clear
clear:
  %cleared = phi i32 [ 0, %start ], [ %now_cleared, %clear ]
  %stale = getelementptr i32, i32* %present, i32 %cleared
  store i32 0, i32* %stale
  %now_cleared = add i32 %cleared, 1
  %more_words = icmp ult i32 %now_cleared, %words
  br i1 %more_words, label %clear, label %again
again:
  %left = phi i64 [ %count, %clear ], [ %fewer, %take ]
  %pair = phi i64* [ %first, %clear ], [ %next_pair, %take ]
  %is_left = icmp ne i64 %left, 0
  br i1 %is_left, label %take, label %done
take:
  %bit = load i64, i64* %pair
  %second = getelementptr i64, i64* %pair, i32 1
  %value = load i64, i64* %second
  %slot = getelementptr i64, i64* %inputs, i64 %bit
  store i64 %value, i64* %slot
  %number = trunc i64 %bit to i32
  %word_number = lshr i32 %number, 5
  %within = and i32 %number, 31
  %mask = shl i32 1, %within
  %word = getelementptr i32, i32* %present, i32 %word_number
  %before = load i32, i32* %word
  %after = or i32 %before, %mask
  store i32 %after, i32* %word
  %fewer = sub i64 %left, 1
  %next_pair = getelementptr i64, i64* %pair, i32 2
  br label %again
done:
  ret i64* %pair
}

; Appends a pair for each present output to the `before` slots of `answers`, and gives how many there are then.
define internal i32 @esterel.give_outputs(i32* %emitted, i64* %outputs, i64* %answers, i32 %before) nounwind {
start:
  %words = load i32, i32* @esterel.output_words
  br label %each_word
each_word:
  %word_number = phi i32 [ 0, %start ], [ %next_number, %next_word ]
  %used_so_far = phi i32 [ %before, %start ], [ %used, %next_word ]
  %word = getelementptr i32, i32* %emitted, i32 %word_number
  %all_bits = load i32, i32* %word
  br label %each_bit
each_bit:
  %bits = phi i32 [ %all_bits, %each_word ], [ %other_bits, %give ]
  %used = phi i32 [ %used_so_far, %each_word ], [ %now_used, %give ]
  %is_left = icmp ne i32 %bits, 0
  br i1 %is_left, label %give, label %next_word
give:
  %lowest = call i32 @llvm.cttz.i32(i32 %bits, i1 true)
  %base = shl i32 %word_number, 5
  %number = or i32 %base, %lowest
  %bit = zext i32 %number to i64
  %slot = getelementptr i64, i64* %outputs, i32 %number
  %value = load i64, i64* %slot
  %pair = getelementptr i64, i64* %answers, i32 %used
  %second = getelementptr i64, i64* %pair, i32 1
  store i64 %bit, i64* %pair
  store i64 %value, i64* %second
  %now_used = add i32 %used, 2
  %below = sub i32 %bits, 1
  %other_bits = and i32 %bits, %below
  br label %each_bit
next_word:
  %next_number = add i32 %word_number, 1
  %more_words = icmp ult i32 %next_number, %words
  br i1 %more_words, label %each_word, label %done
done:
  ret i32 %used
}
