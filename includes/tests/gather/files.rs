//! Directives that name their files plainly.

use std::os::unix::fs::symlink;

use farcl_includes::{Header, gather};

use crate::tree::Tree;

#[test]
fn a_source_with_no_include_comes_back_unchanged() {
    let source = b"\xef\xbb\xbf#define A \\\r\n 1\n// #include \"a.h\"\nkernel void k() {} \xff";
    let bundle = gather(source, b" -DA=1  -w", &[]).unwrap();
    assert_eq!((&*bundle.source, &*bundle.options), (&source[..], &b" -DA=1  -w"[..]));
    assert_eq!(bundle.files, []);
}

#[test]
fn quotes_look_beside_the_includer_and_then_in_each_folder_in_order() {
    let tree = Tree::new(&[
        ("one/sub/a.h", "#include \"b.h\"\n#include <b.h>\n#include \"c.h\"\n#include \"../d.h\""),
        ("one/sub/b.h", "beside"),
        ("one/b.h", "first"),
        ("two/b.h", "second"),
        ("two/c.h", "only"),
        ("one/d.h", "above"),
        ("one/c.h/a-folder-is-no-header", ""),
    ]);
    assert_eq!(tree.agreed("#include <sub/a.h>", "-I @/one -I@/two"), "beside first only above");
}

#[test]
fn the_current_folder_comes_last_and_relative_folders_start_from_it() {
    let tree = Tree::new(&[("Cargo.toml", "shadowed")]);
    let text = |source, options| String::from_utf8(tree.gather(source, options, &[]).files.remove(0).text);
    assert!(text("#include \"Cargo.toml\"", "").unwrap().starts_with("#line 1 \"./Cargo.toml\"\n[package]"));
    assert!(text("#include \"Cargo.toml\"", "-I @").unwrap().ends_with("shadowed"));
    assert!(text("#include <lib.rs>", "-I src").unwrap().starts_with("#line 1 \"src/lib.rs\""));
}

#[test]
fn files_and_lines_are_the_clients_in_taken_and_untaken_branches() {
    let header = "__FILE__ __LINE__\n#if 0\n#include \\\n \"b.h\"\n#else\n__LINE__\n#endif\n\
                  #include /* a\nb */ \"b.h\" /* c\nd */\n__FILE__ __LINE__";
    let tree = Tree::new(&[("we\"ird\\n??/a.h", header), ("we\"ird\\n??/b.h", "\n__LINE__")]);
    let source = "#include <a.h>\n__LINE__";
    symlink(tree.path("we\"ird\\n??"), tree.path("plain")).unwrap();
    let expected = r#""@/plain/a.h" 1 6 2 "@/plain/a.h" 11 2"#;
    assert_eq!(tree.agreed(source, "-I @/plain"), tree.fill(expected));
    assert!(tree.agreed(source, "-I @/we\"ird\\n??").contains(r#"we\"ird\\n??/a.h" 11"#));
}

#[test]
fn an_error_in_a_header_names_the_clients_file_and_line() {
    let tree = Tree::new(&[("a.h", "\n\n#error broken")]);
    let log = tree.remotely(&tree.gather("#include <a.h>", "-I @", &[])).unwrap_err();
    assert!(log.contains(&tree.fill("@/a.h:3:")), "{log}");
}

#[test]
fn directives_are_found_however_they_are_spelled_and_nowhere_else() {
    let tree = Tree::new(&[("a.h", "a"), ("it's.h", "b"), ("unused.h", "no")]);
    tree.write("odd.h", b"\xef\xbb\xbf#include \"a.h\"\r\n/* \xff\xfe */ __LINE__\r\n#include \\\r\n\"a.h\"");
    let source = "/* x\n */ # /**/ include<a.h>\n#inc\\\nlude \"a\\\n.h\"\n%:include <it's.h> // c\n\
                  // \\\n#include <unused.h>\n/*\n#include <unused.h>\n*/ \"/*\"\n#include <odd.h>\n\
                  #if 0\ndon't\n#endif\nx #include <unused.h>\n__LINE__";
    assert_eq!(tree.agreed(source, "-I @"), "a a b \"/*\" a 2 a x #include <unused.h> 17");
    assert_eq!(tree.gather(source, "-I @", &[]).files.len(), 3);
}

#[test]
fn cycles_end_and_pragma_once_holds_under_every_name() {
    let tree = Tree::new(&[
        ("d/a.h", "#pragma once\na\n#include \"../d/b.h\""),
        ("d/b.h", "#ifndef B\n#define B\nb\n#include \"../d/a.h\"\n#include \"./b.h\"\n#endif"),
    ]);
    symlink("d/a.h", tree.path("link.h")).unwrap();
    assert_eq!(tree.agreed("#include <d/a.h>\n#include <link.h>\n#include <d/b.h>", "-I @"), "a b");
}

#[test]
fn a_linked_header_includes_from_the_folder_of_the_link() {
    let tree = Tree::new(&[("x/a.h", "#include \"b.h\""), ("x/b.h", "x"), ("y/b.h", "y")]);
    symlink("../x/a.h", tree.path("y/a.h")).unwrap();
    assert_eq!(tree.agreed("#include <x/a.h>\n#include <y/a.h>", "-I @"), "x y");
}

#[test]
fn include_next_goes_on_along_the_search_path() {
    let tree = Tree::new(&[("x/a.h", "x\n#include_next <a.h>"), ("y/a.h", "y")]);
    assert_eq!(tree.agreed("#include <a.h>", "-I @/x -I @/x/ -I @/y"), "x y");
}

#[test]
fn a_missing_header_is_left_to_the_driver() {
    let source = b"#include <opencl-c.h>\n#include \"sub/absent.h\"\n#if __has_include(<absent.h>)\n#endif";
    assert_eq!(gather(source, b"", &[]).unwrap().source, source);
}

#[test]
fn a_missing_path_never_finds_a_servers_file_and_fails_only_when_taken() {
    let (client, server) = (Tree::new(&[]), Tree::new(&[]));
    let absolute = server.fill("@/secret.h");
    for path in [absolute.clone(), format!("../../../../../..{absolute}")] {
        let source =
            format!("#if __has_include(<{path}>)\nseen\n#elif TAKEN\n#include \"{path}\"\n#endif\nend");
        let bundles = ["", "-DTAKEN", &format!("-include {path}")].map(|it| client.gather(&source, it, &[]));
        server.write("secret.h", "secret");
        assert_eq!(client.remotely(&bundles[0]).unwrap(), "end");
        for bundle in &bundles[1..] {
            assert!(client.remotely(bundle).unwrap_err().contains(&format!("'{path}' file not found")));
        }
        std::fs::remove_file(&absolute).unwrap();
    }
}

#[test]
fn has_include_answers_for_the_clients_files() {
    let tree = Tree::new(&[("a.h", "")]);
    let source = "#if defined(__has_include) && __has_include(<a.h>) && !__has_include(\"b.h\")\nplain\n#endif\n\
                  #define HAS(x) __has_include(x)\n#if 0\n#elif HAS(\"a.h\") && !HAS(<b.h>)\nwrapped\n#endif\n\
                  #define HAS_A __has_include(\"@/a.h\")\n#if HAS_A\nsaved\n#endif\n\
                  #ifdef B\n#define F <b.h>\n#else\n#define F <a.h>\n#endif\n#if __has_include(F)\nnamed\n#endif";
    assert_eq!(tree.agreed(source, "-I @"), "plain wrapped saved named");
    assert_eq!(tree.agreed(source, "-I @ -DB"), "plain wrapped saved");
}

#[test]
fn embedded_headers_come_before_folders_and_find_each_other() {
    let tree = Tree::new(&[("lib/a.h", "disk"), ("c.h", "#include <top.h>")]);
    let headers = [
        ("lib/a.h", "__FILE__\n#include \"b.h\"\n#include \"../top.h\"\n#include \"c.h\""),
        ("lib/a.h", "repeated"),
        ("./lib/b.h", "b"),
        ("top.h", "top"),
    ]
    .map(|(name, source)| Header { name: name.as_bytes(), source: source.as_bytes() });
    let bundle = tree.gather("#include \"lib/a.h\"", "-I @", &headers);
    assert_eq!(tree.remotely(&bundle).unwrap(), "\"lib/a.h\" b top top");
}

#[test]
fn editing_a_nested_header_changes_the_source_and_nothing_else_does() {
    let tree = Tree::new(&[("a.h", "#include \"b.h\""), ("b.h", "1")]);
    let bundle = || tree.gather("#include <a.h>", "-I @", &[]);
    let first = bundle();
    assert_eq!(bundle(), first);
    tree.write("b.h", "2");
    assert_ne!(bundle().source, first.source);
}
