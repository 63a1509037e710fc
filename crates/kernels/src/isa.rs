//! The instruction set, chosen at run time, and the few vector helpers that every kernel uses.

#[cfg(target_arch = "aarch64")]
use fearless_simd::Neon;
#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, Avx512, f32x16};
use fearless_simd::{Fallback, f32x8, prelude::*};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(pub(crate) Token);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable(Fallback),
}

/// Evaluates an expression in code compiled for the given [`Isa`]. What it calls must be `#[inline(always)]`.
macro_rules! dispatch {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Token::Avx512($simd) => dispatch!(@run $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Token::Avx2($simd) => dispatch!(@run $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::isa::Token::Neon($simd) => $crate::isa::apart(|| dispatch!(@run $simd, $body)),
            $crate::isa::Token::Portable($simd) => $crate::isa::apart(|| dispatch!(@run $simd, $body)),
        }
    };
    (@run $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub(crate) use dispatch;

/// Keeps a kernel in a function of its own, as an instruction set that the target lacks does anyway. All of a kernel's
/// variants would otherwise be inlined into one function, which takes the optimiser several times as long.
#[inline(never)]
pub(crate) fn apart<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

impl Isa {
    /// Every instruction set that this CPU has, fastest first.
    pub fn available() -> Vec<Isa> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Token::Neon),
            Some(Token::Portable(Fallback::new())),
        ];
        tokens.into_iter().flatten().map(Isa).collect()
    }

    /// The fastest one, unless the environment variable `LINKWISE_SIMD` names another that this CPU has.
    pub fn preferred() -> Isa {
        let (available, wanted) = (Self::available(), std::env::var("LINKWISE_SIMD").unwrap_or_default());
        *available.iter().find(|isa| isa.name() == wanted).unwrap_or(&available[0])
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        fn name<S: Lanes>(_: S) -> &'static str {
            S::NAME
        }
        dispatch!(self, simd => name(simd))
    }

    /// The floats in a strip: the two vectors that kernels work on at a time. Rows are whole strips.
    pub fn strip(self) -> usize {
        fn strip<S: Lanes>(_: S) -> usize {
            S::STRIP
        }
        dispatch!(self, simd => strip(simd))
    }
}

/// Two vectors, side by side in memory.
pub(crate) type Strip<S> = [<S as Lanes>::Vector; 2];

/// An instruction set with the vector and the register tile that suit it.
pub(crate) trait Lanes: Simd {
    type Vector: SimdFloat<Self, Element = f32>;
    const NAME: &'static str;
    /// How many strips of a matrix product fit in registers.
    const TILE_ROWS: usize;
    const STRIP: usize = 2 * Self::Vector::LEN;

    #[inline(always)]
    fn all(self, value: f32) -> Self::Vector {
        Self::Vector::splat(self, value)
    }

    /// Where each strip of a row starts.
    #[inline(always)]
    fn lanes(width: usize) -> impl Iterator<Item = usize> {
        (0..width / Self::STRIP).map(|strip| strip * Self::STRIP)
    }

    /// A NaN stays one, and so is reported. Under `max` that would depend on the instruction set.
    #[inline(always)]
    fn relu(self, value: Self::Vector) -> Self::Vector {
        value.simd_lt(self.all(0.0)).select(self.all(0.0), value)
    }

    #[inline(always)]
    fn load(self, floats: &[f32], at: usize) -> Strip<Self> {
        let (low, high) = floats[at..at + Self::STRIP].split_at(Self::STRIP / 2);
        [Self::Vector::from_slice(self, low), Self::Vector::from_slice(self, high)]
    }

    #[inline(always)]
    fn store(self, floats: &mut [f32], at: usize, strip: Strip<Self>) {
        let (low, high) = floats[at..at + Self::STRIP].split_at_mut(Self::STRIP / 2);
        strip[0].store_slice(low);
        strip[1].store_slice(high);
    }

    #[inline(always)]
    fn accumulate(self, floats: &mut [f32], at: usize, strip: Strip<Self>) {
        let before = self.load(floats, at);
        self.store(floats, at, both!(|i| before[i] + strip[i]));
    }
}

/// A strip from an expression for each of its vectors. A closure would not be sure to be inlined.
macro_rules! both {
    (|$i:ident| $value:expr) => {
        [
            {
                let $i = 0;
                $value
            },
            {
                let $i = 1;
                $value
            },
        ]
    };
}
pub(crate) use both;

macro_rules! lanes {
    ($token:ty, $vector:ident, $name:literal, $rows:literal) => {
        impl Lanes for $token {
            type Vector = $vector<Self>;
            const NAME: &'static str = $name;
            const TILE_ROWS: usize = $rows;
        }
    };
}
#[cfg(target_arch = "x86_64")]
lanes!(Avx512, f32x16, "avx512", 8);
#[cfg(target_arch = "x86_64")]
lanes!(Avx2, f32x8, "avx2", 6);
#[cfg(target_arch = "aarch64")]
lanes!(Neon, f32x8, "neon", 6);
lanes!(Fallback, f32x8, "portable", 2);
