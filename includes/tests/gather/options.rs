//! Build options.

use crate::tree::Tree;

#[test]
fn every_form_of_folder_is_searched_and_removed() {
    let tree = Tree::new(&[("with space/a.h", "a"), ("it's/a.h", "a")]);
    for folder in [
        "-I \"@/with space\"",
        "-I\"@/with space\"",
        "\"-I@/with space\"",
        "-I '@/with space'",
        "-I @/with\\ space",
        "-I\t@/it's",
        "-I@/it's/",
    ] {
        let bundle = tree.gather("#include <a.h>", &format!("-w  {folder} -DX='y'"), &[]);
        assert_eq!(bundle.options, b"-w   -DX='y'", "{folder}");
        assert_eq!(bundle.files.len(), 1, "{folder}");
    }
}

#[test]
fn everything_else_stays_byte_for_byte() {
    for options in ["-w -I", "-DX=\"a -I b\"\t-D Y=\\\"", "-D -Ix", "-include", "-include absent.h", "\""] {
        assert_eq!(Tree::new(&[]).gather("", options, &[]).options, options.as_bytes());
    }
}

#[test]
fn a_forced_include_is_shipped_and_its_macros_count() {
    let tree = Tree::new(&[("first.h", "first\n#define F <a.h>"), ("a.h", "a")]);
    assert_eq!(tree.agreed("#include F", "-include first.h -I @"), "first a");
    assert_eq!(tree.agreed("end", "-include @/a.h"), "a end");
}

#[test]
fn quotes_in_a_definition_are_read_whichever_way_names_a_file() {
    let tree = Tree::new(&[("with space/a.h", "a")]);
    for (source, options) in [
        ("#include F", "-DF=\"@/with space/a.h\""),
        ("#include F", "-D \"F=\\\"@/with space/a.h\\\"\""),
        ("#include X(D/a.h)", "-D D=\"@/with space\" -DS(x)=#x -DX(x)=S(x)"),
    ] {
        let mut bundle = tree.gather(source, options, &[]);
        bundle.options.clear();
        assert_eq!(tree.remotely(&bundle).unwrap(), "a", "{options}");
    }
}
