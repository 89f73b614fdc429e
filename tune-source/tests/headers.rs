//! Every header that a compiler would read is in the source and in its digest.

use tune_core::Backend::{self, Cuda, OpenCl};
use tune_source::{Files, Paste, Setup, Source, digest};

/// A kernel in `kernels/`, in a package whose `inc/f.h` holds `header`. `ROOT` stands for the package's path.
fn paste(language: Backend, kernel: &str, options: &str, header: &str) -> Result<Source, String> {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("inc")).unwrap();
    std::fs::write(root.path().join("inc/f.h"), header).unwrap();
    let (mut files, options) = (Files::new(root.path()), [options.to_owned()]);
    let setup = Setup {
        is_opencl_c: language == OpenCl,
        compiler_has_headers: language == Cuda,
        include: &[],
        options: &options,
        ..Setup::default()
    };
    let mut paste = Paste::new(setup, &mut files).map_err(|error| error.to_string())?;
    let kernel = kernel.replace("ROOT", root.path().to_str().unwrap());
    paste.text("k.cl", &kernel).map_err(|error| error.to_string())?;
    Ok(paste.finish())
}

#[test]
fn a_header_is_pasted_however_it_is_named() {
    for (language, kernel, options) in [
        (OpenCl, "#include <inc/f.h>", ""),
        (Cuda, "#include <ROOT/inc/f.h>", ""),
        (OpenCl, "#import \"inc/f.h\"", ""),
        (OpenCl, "%:include \"inc/f.h\"", ""),
        (OpenCl, "??=include \"inc/f.h\"", ""),
        (OpenCl, "#inc\\\nlude \\\n\"inc/f.h\"", ""),
        (OpenCl, "", "-include inc/f.h"),
        (OpenCl, "", "-imacros f.h -isystem inc"),
        (OpenCl, "#include <f.h>", "-iquote inc"),
        (Cuda, "#include <f.h>", "--include-path=inc"),
        (Cuda, "#include <f.h>", "-Iinc"),
        (Cuda, "", "--pre-include=inc/f.h"),
        (Cuda, "", "-include=inc/f.h"),
    ] {
        let with = |header| paste(language, kernel, &format!("-DA {options} -w"), header).unwrap();
        let (source, edited) = (with("int first;"), with("int second;"));
        assert!(format!("{}{}", source.preamble, source.text).contains("\nint first;\n"), "{kernel}{options}");
        assert_ne!(source.digest, edited.digest, "{kernel}{options}");
        assert_eq!(source.options, ["-DA", "-w"]);
    }
}

#[test]
fn only_its_own_headers_are_left_to_a_compiler_and_the_digest_does_not_tell() {
    for (language, line, compiled) in [
        (Cuda, "#include <cuda_fp16.h>", "#include <cuda_fp16.h>"),
        (Cuda, "#include <inc/f.h>", "#include <inc/f.h>"),
        (OpenCl, "#include <opencl-c.h>", "#include <opencl-c.h>"),
        (OpenCl, "#include <stdint.h>", "#error cannot find <stdint.h>"),
        (OpenCl, "#if __has_include(<g.h>)", "#if  0"),
        (Cuda, "#if __has_include(<cuda_bf16.h>)", "#if __has_include(<cuda_bf16.h>)"),
    ] {
        let source = paste(language, line, "", "").unwrap();
        assert!(source.text.contains(&format!("\n{compiled}")), "{}", source.text);
        assert_eq!(source.digest, digest(format!("{line}\n").as_bytes()));
    }
    assert_eq!(paste(Cuda, "", "--pre-include cuda_fp16.h", "").unwrap().options, ["--pre-include cuda_fp16.h"]);
    assert!(paste(OpenCl, "", "-include g.h", "").unwrap_err().contains("the flag `-include g.h`"));
}

#[test]
fn a_test_for_a_header_is_answered() {
    let source = paste(OpenCl, "#if __has_include(\"inc/f.h\")&&!__has_include (<g.h>)", "", "").unwrap();
    assert!(source.text.contains("#if  1 &&! 0 \n"), "{}", source.text);
}

#[test]
fn a_test_for_a_header_inside_the_name_of_another_is_answered_alone() {
    let source = paste(OpenCl, "#if __has_include(\"__has_include(\"inc/f.h\")é", "", "").unwrap();
    assert!(source.text.contains("#if __has_include(\" 1 é\n"), "{}", source.text);
}
