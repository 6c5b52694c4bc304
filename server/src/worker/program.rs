//! Making, building and linking programs. The compiler runs on threads of its own.

use std::fs;
use std::sync::Arc;

use farcl_proto::{self as pb, ClResult, require, status_of};
use opencl_sys::*;

use super::dispatcher::Outcome;
use super::objects::Objects;
use crate::driver::{Device, Program};

/// Whether the program's kernels may call `printf`.
pub fn may_print(command: &pb::BuildProgram) -> bool {
    let files = command
        .source
        .iter()
        .flat_map(|source| source.files.iter().map(|file| &file.text).chain([&source.text]));
    files.chain(&command.options).any(|text| text.windows(5).any(|word| word == b"print"))
}

/// The driver looks for includes in the current folder, which is the session's own. A name
/// stands for its contents, so a file that is there already is right.
fn write_files(files: &[pb::SourceFile]) -> ClResult<()> {
    for pb::SourceFile { name, text } in files {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        require(plain && !name.is_empty() && !name.starts_with('.'), CL_INVALID_VALUE)?;
        if !fs::exists(name).unwrap_or(false) {
            fs::write(name, text).map_err(|_| {
                // Half a file must not pass for the whole next time.
                let _ = fs::remove_file(name);
                CL_OUT_OF_RESOURCES
            })?;
        }
    }
    Ok(())
}

pub fn describe_each(
    devices: &[Arc<Device>],
    describe: impl Fn(&Device) -> pb::InfoTable,
) -> Vec<pb::DeviceDescription> {
    devices
        .iter()
        .map(|device| pb::DeviceDescription { id: device.id, info: Some(describe(device)) })
        .collect()
}

fn describe(program: &Program, status: cl_int) -> pb::Reply {
    let builds = describe_each(&program.devices, |device| program.describe_build(device));
    let program = Some(pb::ProgramDescription { builds });
    pb::Reply { status, program, ..Default::default() }
}

impl Objects {
    pub fn create_program(&mut self, command: pb::CreateProgram) -> ClResult<Outcome> {
        let (context, devices) =
            (self.shared().context(command.context)?, self.shared().devices(&command.devices)?);
        let mut statuses = Vec::new();
        let program = match &command.built_in_kernels {
            Some(names) => Program::from_built_in(context, devices, names),
            None if command.il.is_empty() => {
                Program::from_binaries(context, devices, &command.binaries, &mut statuses)
            }
            None => Program::from_il(context, &command.il),
        };
        let reply = program.as_ref().map(|program| describe(program, CL_SUCCESS)).unwrap_or_default();
        let status = status_of(&self.programs.insert(command.id, program.map(Arc::new)));
        Ok(Outcome::Done(pb::Reply { status, statuses, ..reply }))
    }

    pub fn build_program(&mut self, command: pb::BuildProgram) -> ClResult<Outcome> {
        let pb::BuildProgram { program: id, devices, options, compile_only, source } = command;
        let devices = self.shared().devices(&devices)?;
        if let Some(source) = source {
            write_files(&source.files)?;
            // The same text keeps its program, and with it the builds for other devices.
            if !self.programs.get(id).is_ok_and(|known| known.source.as_ref() == Some(&source.text)) {
                let program = Program::from_source(self.shared().context(source.context)?, source.text)?;
                self.programs.remove(id);
                self.programs.insert(id, Ok(Arc::new(program)))?;
            }
        }
        let program = self.programs.share(id)?;
        Ok(Outcome::later(move || {
            let status = status_of(&program.build(&devices, options.as_deref(), compile_only));
            Ok(describe(&program, status))
        }))
    }

    pub fn link_program(&mut self, command: pb::LinkProgram) -> ClResult<Outcome> {
        let (context, devices) =
            (self.shared().context(command.context)?, self.shared().devices(&command.devices)?);
        let inputs =
            command.inputs.iter().map(|&id| self.programs.share(id)).collect::<ClResult<Vec<_>>>()?;
        Ok(Outcome::Later(Box::new(move || {
            let linked = Program::link(context, devices, command.options.as_deref(), &inputs);
            Box::new(move |objects| {
                let (program, status) = linked?;
                let reply = describe(&program, status);
                objects.programs.insert(command.id, Ok(Arc::new(program)))?;
                Ok(reply)
            })
        })))
    }
}
