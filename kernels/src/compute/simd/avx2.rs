//! The ways of moving lanes that AVX2 has a much shorter path for than `fearless_simd` takes. Moves between the
//! two halves of a register are slow, on AMD above all.

use std::arch::x86_64::*;

use fearless_simd::kernel;
use zerocopy::transmute;

#[repr(align(32))]
struct SetLanes([[u32; 8]; 256]);

/// For each mask, the numbers of its lanes, side by side.
static SET_LANES: SetLanes = {
    let (mut table, mut mask) = ([[0; 8]; 256], 0);
    while mask < table.len() {
        let (mut left, mut place) = (mask, 0);
        while left != 0 {
            table[mask][place] = left.trailing_zeros();
            (left, place) = (left & (left - 1), place + 1);
        }
        mask += 1;
    }
    SetLanes(table)
};

#[inline(always)]
fn set_lanes(mask: u32) -> __m256i {
    transmute!(SET_LANES.0[mask as u8 as usize])
}

kernel!(
    #[inline(always)]
    pub fn compress(_simd: Avx2, words: [u32; 8], mask: u32) -> [u32; 8] {
        transmute!(_mm256_permutevar8x32_epi32(transmute!(words), set_lanes(mask)))
    }
);

kernel!(
    /// As [`compress`], for words that count up by one.
    #[inline(always)]
    pub fn compress_counting(_simd: Avx2, words: [u32; 8], mask: u32) -> [u32; 8] {
        let first = _mm256_sub_epi32(transmute!(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        transmute!(_mm256_add_epi32(first, set_lanes(mask)))
    }
);

kernel!(
    /// Rows `n` and `n + 4` are loaded into one register, so that no lane has to change its half.
    #[inline(always)]
    pub fn transpose(_simd: Avx2, rows: [[u32; 4]; 8]) -> [[u32; 8]; 4] {
        let [a, b, c, d] = [
            _mm256_set_m128(transmute!(rows[4]), transmute!(rows[0])),
            _mm256_set_m128(transmute!(rows[5]), transmute!(rows[1])),
            _mm256_set_m128(transmute!(rows[6]), transmute!(rows[2])),
            _mm256_set_m128(transmute!(rows[7]), transmute!(rows[3])),
        ];
        let (xy_ab, xy_cd) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
        let (zt_ab, zt_cd) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
        transmute!([
            _mm256_shuffle_ps::<0x44>(xy_ab, xy_cd),
            _mm256_shuffle_ps::<0xee>(xy_ab, xy_cd),
            _mm256_shuffle_ps::<0x44>(zt_ab, zt_cd),
            _mm256_shuffle_ps::<0xee>(zt_ab, zt_cd),
        ])
    }
);

kernel!(
    #[inline(always)]
    pub fn widen(_simd: Avx2, bytes: [u8; 8]) -> [u32; 8] {
        transmute!(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(bytes))))
    }
);
