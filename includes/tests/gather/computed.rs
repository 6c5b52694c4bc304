//! Directives that name their files through macros.

use crate::tree::Tree;

fn letters() -> Tree {
    Tree::new(&[("a.h", "a"), ("b.h", "b"), ("c.h", "c"), ("v2/ab.h", "v2ab"), ("a b.h", "spaced")])
}

#[test]
fn a_path_is_built_from_options_as_hashcat_does() {
    let source = "#include M2S(INCLUDE_PATH/a.h)\n#define COMPARE_S M2S(INCLUDE_PATH/b.h)\n\
                  #include M2S(INCLUDE_PATH/c.h)\n#include COMPARE_S\n__LINE__";
    assert_eq!(letters().agreed(source, "-D INCLUDE_PATH=@ -D XM2S(x)=#x -D M2S(x)=XM2S(x)"), "a c b 5");
}

#[test]
fn macros_expand_as_the_standard_says() {
    let tree = letters();
    let prelude = "#define S(...) #__VA_ARGS__\n#define X(x) S(x)\n#define CAT(x, y) x ## y\n#define ID(x) x\n\
                   #define XCAT(x, y) CAT(x, y)\n#define N 2\n#define c c\n#define NONE()\n#define CALL ID\n\
                   #define SECOND(x, y, rest...) y\n#define ANGLED(x) <x.h>\n";
    for (operand, expected) in [
        ("X(XCAT(v, N)/CAT(a, b).h)", "v2ab"),
        ("X(CAT(, a).CAT(h, ))", "a"),
        ("X(c.h)", "c"),
        ("S( a   b.h )", "spaced"),
        ("CALL(ID(\"b.h\")) NONE()", "b"),
        ("SECOND((1, 2), \"a.h\", 3, 4)", "a"),
        ("SECOND(1, \"a.h\")", "a"),
        ("ANGLED(b)", "b"),
    ] {
        assert_eq!(tree.agreed(&format!("{prelude}#include {operand}"), "-I @"), expected, "{operand}");
    }
}

#[test]
fn the_preprocessor_picks_among_definitions_in_different_branches() {
    let tree = letters();
    let source = "#if A\n#define F \"a.h\"\n#elif B\n#undef F\n#define F \\\n <b.h>\n#elif !defined F\n\
                  #define F \"/absent/x.h\"\n#endif\n#include F\n__LINE__ F";
    assert_eq!(tree.agreed(source, "-I @ -DA"), "a 11 \"a.h\"");
    assert_eq!(tree.agreed(source, "-I @ -DB -DF=<c.h>"), "b 11 <b.h>");
    assert_eq!(tree.agreed(source, "-I @ -DF=<c.h>"), "c 11 <c.h>");
    let log = tree.remotely(&tree.gather(source, "-I @ -DF=<c.h> -UF", &[])).unwrap_err();
    assert!(log.contains(":10:") && log.contains("'/absent/x.h' file not found"), "{log}");
}

#[test]
fn a_header_included_twice_sees_each_definition() {
    let tree = letters();
    tree.write("template.h", "#include BODY\n#undef BODY\n__LINE__");
    tree.write("late.h", "#define BODY \"c.h\"");
    let source = "#define BODY \"a.h\"\n#include <template.h>\n#define BODY \"b.h\"\n#include <template.h>\n\
                  #include <late.h>\n#include <template.h>";
    assert_eq!(tree.agreed(source, "-I @"), "a 3 b 3 c 3");
}

#[test]
fn push_macro_and_pop_macro_are_followed() {
    let source = "#define F <a.h>\n#pragma push_macro(\"F\")\n#undef F\n#define F <b.h>\n#include F\n\
                  #pragma pop_macro(\"F\")\n#include F";
    assert_eq!(letters().agreed(source, "-I @"), "b a");
}

#[test]
fn a_header_can_include_itself_by_its_own_name() {
    let tree = Tree::new(&[("a.h", "#ifndef AGAIN\n#define AGAIN\n#include __FILE__\n#endif\na")]);
    assert_eq!(tree.agreed("#include <a.h>", "-I @"), "a a");
}

#[test]
fn an_operand_that_names_nothing_is_the_drivers_to_report() {
    let tree = letters();
    let log = tree.remotely(&tree.gather("#if 0\n#define F <a.h>\n#endif\n#include F", "-I @", &[]));
    assert!(log.unwrap_err().contains("FILENAME"));
}

#[test]
fn many_straight_line_definitions_do_not_multiply() {
    let step = |n| format!("#undef X\n#undef Y\n#define X {n}\n#define Y {n}\n#include PICK(X, Y)\n");
    let source: String = (0..100).map(step).collect();
    let options = "-I @ -DPICK(x,y)=DROP(x,y) -DDROP(x,y)=<a.h>";
    assert_eq!(letters().agreed(&source, options), ["a"; 100].join(" "));
}
