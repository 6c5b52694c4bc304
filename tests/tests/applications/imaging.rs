//! UFO, ffmpeg, OpenCV and darktable, whose pixels must match bit for bit.

use std::fs;

use farcl_tests::{Driver, Run, require_file};
use serde_json::Value;

use crate::side::{QUICK, SLOW, Side, assert_same, assert_same_on, python, script};

on_both_drivers!(ufo_bins_an_image);
fn ufo_bins_an_image(driver: Driver) {
    assert_same(driver, |side| ufo(side, "read path=in.tif ! bin size=2"));
}

/// Only on PoCL: Intel's runtime cannot compile clFFT's kernels, natively either.
#[test]
fn ufo_reconstructs_a_slice_and_traces_its_kernels() {
    // For the slice's edge UFO reads past the end of the sinogram, so only the middle is repeatable.
    let pipeline = "read path=sinogram.tif ! fft dimensions=1 ! filter ! ifft dimensions=1 \
                    ! backproject mode=nearest ! crop x=24 y=24 width=80 height=80";
    assert_same(Driver::Pocl, |side| (ufo(side, pipeline), traced_kernels(side)));
}

/// `--trace` makes UFO ask each event for its profiling times.
fn ufo(side: &Side, pipeline: &str) -> String {
    require_file("/usr/share/ufo/bin.cl", "ufo-filters");
    side.image_script("images.py", &[]);
    let line = format!("ufo-launch -q --trace {pipeline} ! write filename=out.tif");
    let outcome = side.line("libufo-bin", &line).env("UFO_DEVICE_TYPE", "cpu").run_within(QUICK);
    // UFO logs OpenCL errors and goes on.
    assert!(outcome.status.success() && !outcome.stderr.contains("CRITICAL"), "{outcome}");
    side.image_script("pixels.py", &["out.tif"])
}

fn traced_kernels(side: &Side) -> Vec<String> {
    let mut names = fs::read_dir(side.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let name = names.find(|name| name.to_string_lossy().starts_with("opencl.")).expect("UFO wrote a trace");
    let trace: Value = serde_json::from_str(&side.read(&name.to_string_lossy())).unwrap();
    let events = trace["traceEvents"].as_array().expect("the trace lists events");
    let mut kernels: Vec<_> = events.iter().map(|event| event["name"].to_string()).collect();
    assert!(!kernels.is_empty(), "the trace is empty");
    kernels.sort();
    kernels
}

on_both_drivers!(ffmpeg_filters_a_video);
fn ffmpeg_filters_a_video(driver: Driver) {
    let line = "ffmpeg -nostdin -init_hw_device opencl=ocl:0.0 -filter_hw_device ocl \
                -f lavfi -i testsrc=s=128x96:r=5:d=1 \
                -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,hwdownload,format=yuv420p \
                -f framemd5 -";
    assert_same(driver, |side| {
        let frames = side.line("ffmpeg", line).run_within(QUICK).success();
        assert_eq!(frames.lines().filter(|line| !line.starts_with('#')).count(), 5, "{frames}");
        frames
    });
}

on_both_drivers!(opencv_blurs_and_resizes);
fn opencv_blurs_and_resizes(driver: Driver) {
    assert_same(driver, |side| {
        let mut command = side.command(python("cv2", "python3-opencv"));
        command.arg(script("opencv_filters.py")).env("OPENCV_OPENCL_DEVICE", ":CPU:0");
        command.env("OPENCV_OPENCL_RAISE_ERROR", "1").run_within(QUICK).success()
    });
}

on_both_drivers!(
    #[ignore = "slow"]
    darktable_exports_an_image
);
fn darktable_exports_an_image(driver: Driver) {
    let kernels = require_file("/usr/share/darktable/kernels", "darktable");
    assert_same_on(Side::proxied_hiding(driver, &kernels), |side| {
        side.image_script("images.py", &[]);
        let mut command = side.line("darktable", "darktable-cli");
        command.current_dir(&kernels).args([side.path("in.png"), side.path("out.png")]).arg("--core");
        command.arg("--configdir").arg(side.path("config")).arg("--cachedir").arg(side.path("cache"));
        command.args(["--library", ":memory:", "-d", "opencl", "-d", "perf"]);
        // darktable uses a CPU device only if it has settings that enable it.
        let device = format!("cldevice_v4_{}=0 1000 0 16 16 128 0 0 0.0 0.0", darktable_device_name(side));
        for setting in ["opencl=true", &device, "opencl_scheduling_profile=very fast GPU"] {
            command.args(["--conf", setting]);
        }
        let outcome = command.run_within(SLOW);
        let modules_on_device = outcome.success().matches("on GPU").count();
        assert!(modules_on_device > 0, "{outcome}");
        (modules_on_device, side.image_script("pixels.py", &["out.png"]))
    });
}

fn darktable_device_name(side: &Side) -> String {
    let list = side.line("clinfo", "clinfo --list").run().success();
    let (_, name) = list.split_once("Device #0:").expect("clinfo lists a device");
    let name = name.lines().next().unwrap_or_default().to_lowercase();
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}
