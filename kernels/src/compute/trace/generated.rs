//! For the tests that write a selection's CUDA declarations, and check that their files are current.

/// Rust constants as CUDA. One may be given its value here.
macro_rules! whole_numbers {
    ($($name:ident $(= $value:expr)?),* $(,)?) => {
        [$({
            $(const $name: u32 = $value as u32;)?
            format!("constexpr u32 {} = {};\n", stringify!($name), $name)
        }),*].concat()
    };
}
pub(crate) use whole_numbers;

/// `name` is a path under `kernels/cuda`. With THRESHER_BLESS set, the file is written first.
pub fn assert_current(name: &str, text: &str) {
    let path = format!("{}/cuda/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("THRESHER_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let advice = "run this test with THRESHER_BLESS=1, and then kernels/cuda/ptx.py";
    assert!(std::fs::read_to_string(path).unwrap() == text, "{name} is stale: {advice}");
}
