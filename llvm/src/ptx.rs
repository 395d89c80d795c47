//! Edits LLVM's PTX where NVIDIA's assembler would get it wrong.

/// LLVM takes the high word of a 64-bit value by unpacking it. If that value is a product, and the
/// word is multiplied in turn, ptxas 12.9 and 13.2 may compute high(a b) c as high(a c) b. They do
/// not when a shift takes the word, and the shift costs no machine instruction.
pub(crate) fn shift_high_words(ptx: &[u8]) -> Vec<u8> {
    let shifted = |line: &str| {
        let operands = line.strip_prefix("\t{ .reg .b32 tmp; mov.b64 {tmp, ")?;
        let (word, whole) = operands.strip_suffix("; }\n")?.split_once("}, ")?;
        let steps = format!("shr.u64 high, {whole}, 32; cvt.u32.u64 {word}, high;");
        Some(format!("\t{{ .reg .b64 high; {steps} }}\n"))
    };
    let ptx = String::from_utf8_lossy(ptx);
    let lines = ptx.split_inclusive('\n').map(|line| shifted(line).unwrap_or_else(|| line.into()));
    lines.collect::<String>().into_bytes()
}
