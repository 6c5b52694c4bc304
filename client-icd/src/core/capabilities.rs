//! What a driver says of itself, less what cannot cross a network.

use farcl_proto::{InfoTable, VERSION, info, printable};
use opencl_sys::*;

const HIGHEST_VERSION: cl_version = make_version(3, 0, 0);

/// An extension is hidden if its name has one of these in it. They all add host functions, or
/// host-side flags and formats, that farcl does not carry. The rest extend only the kernel
/// language or the queries, or are implemented here.
const HIDDEN: &[&str] = &[
    // Sharing with the server's graphics APIs, handles or host memory.
    "sharing",
    "_gl_",
    "_egl_",
    "external_",
    "semaphore",
    "import_memory",
    "host_ptr",
    "gralloc",
    "bus_addressable",
    "unified_shared_memory",
    "unified_svm",
    "shared_virtual_memory",
    "buffer_device_address",
    "force_host_memory",
    // Other functions.
    "cl_APPLE_",
    "cl_pocl_",
    "cl_loader_",
    "icd_unloadable",
    "terminate_context",
    "device_fission",
    "migrate_memobject",
    "accelerator",
    "motion_estimation",
    "create_buffer",
    "generate_mipmap",
    "host_pipe",
    "command_buffer_",
    "cancel_command",
    "perf_hint",
    "concurrent_dispatch",
    "copy_buffer_p2p",
    // Other flags, properties and image formats.
    "cl_ext_image_",
    "_yuv",
    "immutable_memory",
    "protected_memory",
    "cached_allocations",
    "mem_channel",
    "buffer_location",
    "mem_properties",
    "mem_object_properties",
    "cl_arm_printf",
    "driver_diagnostics",
    "offline_devices",
    "exec_by_local_thread",
    "queue_families",
    "no_sync_operations",
    "job_slot",
    "scheduling_controls",
    "kernel_termination",
    "safety_mechanisms",
    "kernel_allocations_info",
];

/// Whether a platform or device query belongs to a hidden extension.
pub fn is_hidden_query(name: u32) -> bool {
    matches!(
        name,
        0x0908 | 0x0909 | 0x0921 | 0x1077 | 0x12AB | 0x12AC | 0x12B0 | 0x2036..=0x2038 | 0x2044 | 0x204C..=0x2052 | 0x4190..=0x4194
    )
}

fn is_shown(extension: &str) -> bool {
    !HIDDEN.iter().any(|part| extension.contains(part))
}

/// The entries of an array of `cl_name_version`.
pub fn name_versions(list: &[u8]) -> impl Iterator<Item = (cl_version, String, &[u8])> {
    let entries = list.chunks_exact(size_of::<cl_name_version>());
    entries.map(|entry| (info::number(&entry[..4]) as cl_version, info::text(&entry[4..]), entry))
}

fn filter_name_versions(info: &mut InfoTable, name: u32, keep: impl Fn(cl_version, &str) -> bool) {
    if let Ok(list) = info.get(name) {
        let kept = name_versions(list).filter(|(version, name, _)| keep(*version, name));
        info.set(name, kept.flat_map(|(_, _, entry)| entry).copied().collect::<Vec<_>>());
    }
}

fn hide_extensions(info: &mut InfoTable, plain: u32, with_versions: u32) {
    // Splitting at each space keeps the driver's own spacing.
    let shown = info.text(plain).split(' ').filter(|name| is_shown(name)).collect::<Vec<_>>().join(" ");
    info.set_text(plain, &shown);
    filter_name_versions(info, with_versions, |_, name| is_shown(name));
}

/// The version in a string such as "OpenCL 3.0 CUDA", and the text after it.
pub fn parse_version<'a>(text: &'a str, prefix: &str) -> Option<(cl_version, &'a str)> {
    let text = text.strip_prefix(prefix)?;
    let (number, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let (major, minor) = number.split_once('.')?;
    Some((make_version(major.parse().ok()?, minor.parse().ok()?, 0), rest))
}

fn cap_text(info: &mut InfoTable, name: u32, prefix: &str) {
    if let Some((_, rest)) =
        parse_version(&info.text(name), prefix).filter(|(version, _)| *version > HIGHEST_VERSION)
    {
        info.set_text(name, &format!("{prefix}3.0{rest}"));
    }
}

fn cap_number(info: &mut InfoTable, name: u32) {
    if info.number(name) >= make_version(3, 1, 0).into() {
        info.set(name, super::value(HIGHEST_VERSION));
    }
}

pub fn adapt_platform(info: &mut InfoTable, server_name: &str) {
    hide_extensions(info, CL_PLATFORM_EXTENSIONS, CL_PLATFORM_EXTENSIONS_WITH_VERSION);
    cap_text(info, CL_PLATFORM_VERSION, "OpenCL ");
    cap_number(info, CL_PLATFORM_NUMERIC_VERSION);
    let version = format!(
        "{} (farcl {VERSION} on {})",
        info.text(CL_PLATFORM_VERSION).trim_end(),
        printable(server_name)
    );
    info.set_text(CL_PLATFORM_VERSION, &version);
    info.set_text(CL_PLATFORM_ICD_SUFFIX_KHR, "FARCL");
    // A loader skips a platform that does not say this.
    let extensions = info.text(CL_PLATFORM_EXTENSIONS);
    if !extensions.split(' ').any(|name| name == "cl_khr_icd") {
        info.set_text(CL_PLATFORM_EXTENSIONS, format!("cl_khr_icd {extensions}").trim_end());
    }
}

/// What goes before the source for a device whose compiler would give a version above the one shown.
pub fn source_prefix(native: &InfoTable) -> &'static [u8] {
    let capped = parse_version(&native.text(CL_DEVICE_VERSION), "OpenCL ")
        .is_some_and(|(version, _)| version > HIGHEST_VERSION);
    if capped { b"#undef __OPENCL_VERSION__\n#define __OPENCL_VERSION__ 300\n#line 1\n" } else { b"" }
}

pub fn adapt_device(info: &mut InfoTable) {
    hide_extensions(info, CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION);
    cap_text(info, CL_DEVICE_VERSION, "OpenCL ");
    cap_text(info, CL_DEVICE_OPENCL_C_VERSION, "OpenCL C ");
    cap_number(info, CL_DEVICE_NUMERIC_VERSION);
    filter_name_versions(info, CL_DEVICE_OPENCL_C_ALL_VERSIONS, |version, _| version < make_version(3, 1, 0));
    if info.get(CL_DEVICE_SVM_CAPABILITIES).is_ok() {
        let coarse = info.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        info.set(CL_DEVICE_SVM_CAPABILITIES, super::value(coarse));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_loses_only_what_cannot_cross_a_network() {
        let mut info = InfoTable::default();
        info.set_text(CL_DEVICE_VERSION, "OpenCL 3.1 (Build 0)");
        info.set_text(
            CL_DEVICE_EXTENSIONS,
            "cl_khr_fp64 cl_khr_gl_sharing cl_nv_create_buffer cl_khr_command_buffer",
        );
        info.set(CL_DEVICE_SVM_CAPABILITIES, crate::core::value(15u64));
        adapt_device(&mut info);
        assert_eq!(info.text(CL_DEVICE_VERSION), "OpenCL 3.0 (Build 0)");
        assert_eq!(info.text(CL_DEVICE_EXTENSIONS), "cl_khr_fp64 cl_khr_command_buffer");
        assert_eq!(info.number(CL_DEVICE_SVM_CAPABILITIES), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    }
}
