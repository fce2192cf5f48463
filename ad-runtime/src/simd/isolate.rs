//! Telling LLVM that the arrays of a loop do not overlap. It believes that only of a function's own
//! parameters, and otherwise compares every pair of them each time that the loop starts.

#![allow(unsafe_code)]

macro_rules! isolate {
    ([$($written:ident $Written:ident)*] [$($read:ident $Read:ident)*]) => {
        isolate!(@each [($($written: &mut $Written,)* $($read: &$Read,)*) ($(&mut $Written,)* $(&$Read,)*)] $($written $Written)* $($read $Read)*);
    };
    (@each [($($parameters:tt)*) ($($types:tt)*)] $($array:ident $Array:ident)*) => {
        /// Like [`dispatch`](super::dispatch), and hands `body` the arrays that it writes and those
        /// that it reads. `()` stands in for any that it does not need.
        #[inline(always)]
        #[expect(clippy::too_many_arguments, reason = "each array must be a parameter of its own")]
        pub fn isolate<$($Array: ?Sized),*>($($parameters)* body: impl FnOnce($($types)*)) {
            #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
            {
                #[inline]
                #[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi1,bmi2")]
                fn with_avx512<$($Array: ?Sized),*>($($parameters)* body: impl FnOnce($($types)*)) {
                    body($($array),*)
                }
                #[inline]
                #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
                fn with_avx2<$($Array: ?Sized),*>($($parameters)* body: impl FnOnce($($types)*)) {
                    body($($array),*)
                }
                if super::level::avx512().is_some() {
                    // SAFETY: that level has these features.
                    return unsafe { with_avx512($($array,)* body) };
                } else if super::level::avx2().is_some() {
                    // SAFETY: that level has these features.
                    return unsafe { with_avx2($($array,)* body) };
                }
            }
            body($($array),*)
        }
    };
}

isolate!([a A b B c C d D e E f F g G h H] [i I j J k K l L m M n N o O p P]);
