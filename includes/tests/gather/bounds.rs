//! What is never read, and where gathering gives up.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;

use farcl_includes::gather;

use crate::tree::Tree;

fn error(tree: &Tree, source: &str) -> String {
    let result = gather(source.as_bytes(), tree.fill("-I @").as_bytes(), &[]);
    result.map(drop).unwrap_err().to_string()
}

#[test]
fn only_regular_files_are_read() {
    let tree = Tree::new(&[("input", "the program's own")]);
    assert!(Command::new("mkfifo").arg(tree.path("fifo.h")).status().unwrap().success());
    let input = File::open(tree.path("input")).unwrap();
    let descriptor = format!("/dev/fd/{}", input.as_raw_fd());
    for path in ["@/fifo.h", "@", "/dev/zero", "/dev/stdin", &descriptor] {
        let bundle = tree.gather(&format!("#include \"{path}\""), "", &[]);
        assert_eq!(bundle.files, [], "{path}");
        assert!(bundle.source.starts_with(b"#error"), "{path}");
    }
}

#[test]
fn a_huge_file_is_refused() {
    let tree = Tree::new(&[]);
    File::create(tree.path("huge.h")).unwrap().set_len(1 << 33).unwrap();
    let expected = "@/huge.h: the included files come to more than 64 MiB";
    assert_eq!(error(&tree, "#include <huge.h>"), tree.fill(expected));
}

#[test]
fn too_many_files_are_refused() {
    let tree = Tree::new(&[]);
    (0..4097).for_each(|n| tree.write(&format!("{n}.h"), ""));
    let source: String = (0..4097).map(|n| format!("#include <{n}.h>\n")).collect();
    assert_eq!(error(&tree, &source), tree.fill("@/4096.h: the program includes more than 4096 files"));
}

#[test]
fn too_deep_a_chain_is_refused() {
    let tree = Tree::new(&[]);
    (0..210).for_each(|n| tree.write(&format!("{n}.h"), format!("#include <{}.h>", n + 1)));
    assert_eq!(error(&tree, "#include <0.h>"), tree.fill("@/200.h: includes are nested more than 200 deep"));
}

#[test]
fn runaway_macros_are_refused() {
    let tree = Tree::new(&[]);
    let doubling: String = (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let expected = "<source>:61: the macros that name this include expand too far";
    assert_eq!(error(&tree, &format!("{doubling}#include M0")), expected);

    let nested = format!("#define F(x) x\n#include {}{}", "F(".repeat(5000), ")".repeat(5000));
    assert!(error(&tree, &nested).ends_with("expand too far"));

    let optional: String = (0..20).map(|n| format!("#if X\n#define M{n}\n#endif\n")).collect();
    let operand: String = (0..20).map(|n| format!(" M{n}")).collect();
    assert!(error(&tree, &format!("{optional}#include{operand}")).contains("4096 combinations"));
}
