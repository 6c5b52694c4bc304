//! Seeded random programs.

use farcl_includes::{Header, gather};

use crate::tree::Tree;

const HEADERS: usize = 6;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, items: &[&'a str]) -> &'a str {
        items[self.below(items.len())]
    }

    /// Lines of the file at `level`, which includes only files of later levels, so that it ends.
    fn lines(&mut self, level: usize, nesting: usize) -> String {
        (0..2 + self.below(4))
            .map(|_| self.line(level, nesting) + self.pick(&["\n", "\r\n", " // x\n"]))
            .collect()
    }

    fn line(&mut self, level: usize, nesting: usize) -> String {
        let later = level + 1 + self.below(2);
        let folder = self.pick(&["p", "q"]);
        let flag = self.pick(&["A", "B", "C"]);
        let gap = self.pick(&[" ", " \\\n ", "/* \n */"]);
        match self.below(10) {
            0 => format!("#undef DIR\n#define{gap}DIR {folder}"),
            1 => format!("#undef {flag}"),
            2 => format!("#define {flag} 1"),
            3 | 4 if nesting < 2 => {
                let probe = format!("__has_include(STR(DIR/only-p.h)) &&{gap}!__has_include(<none.h>)");
                let condition = self.pick(&[flag, &probe]);
                let (then, otherwise) = (self.lines(level, nesting + 1), self.lines(level, nesting + 1));
                format!("#if {condition}\n{then}#else\n{otherwise}#endif")
            }
            5 if later < HEADERS => format!("#include{gap}<{folder}/h{later}.h>"),
            6 | 7 if later < HEADERS => format!("#include{gap}STR(DIR/h{later}.h)"),
            8 if later < HEADERS => format!("#undef N\n#define N {later}\n#include STR(DIR/CAT(h, N).h)"),
            _ => "__FILE__ __LINE__ DIR".to_owned(),
        }
    }
}

#[test]
fn random_trees_preprocess_as_their_bundles_do() {
    let options = "-I @ -DDIR=p -DA -DS(x)=#x -DSTR(x)=S(x) -DPASTE(x,y)=x##y -DCAT(x,y)=PASTE(x,y)";
    for seed in 0..60 {
        println!("seed {seed}");
        let mut random = Random(seed);
        let tree = Tree::new(&[("p/only-p.h", "")]);
        for (level, folder) in (1..HEADERS).flat_map(|level| [(level, "p"), (level, "q")]) {
            // The first line differs everywhere, since GCC takes files with equal contents for one.
            let once = random.pick(&["", "", "#pragma once\n"]);
            tree.write(
                &format!("{folder}/h{level}.h"),
                format!("{folder}{level}\n{once}{}", random.lines(level, 0)),
            );
        }
        tree.agreed(&(random.lines(0, 0) + "#include STR(DIR/h1.h)\n__LINE__"), options);
    }
}

#[test]
fn any_bytes_give_a_bundle_with_the_sources_lines() {
    let pieces: Vec<_> = "\n#include |\n#define |\n#undef |\n#if |\n#else|\n#endif|\n#pragma pop_macro|\n|\\\n|\\|\
                          \"|'|<|>|(|)|,|#|##|...|/*|*/|//| |A|B|A(|h|\"h\"|<h>|\"/h\"|__has_include(|__FILE__|\
                          1e+|\0|\u{feff}|-I|-D|-include |="
        .split('|')
        .collect();
    let mut random = Random(1);
    let lines = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
    for _ in 0..20_000 {
        let mut text =
            || (0..random.below(40)).map(|_| random.pick(&pieces)).collect::<String>().into_bytes();
        let (source, options, header) = (text(), text(), text());
        let bundle = gather(&source, &options, &[Header { name: b"h", source: &header }]).unwrap();
        assert_eq!(lines(&bundle.source), lines(&source), "{}", source.escape_ascii());
    }
}
