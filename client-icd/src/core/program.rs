use std::sync::Arc;

use bytes::Bytes;
use farcl_includes::Header;
use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, InfoTable, check, ids, info, require};
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::kernel::Signature;
use super::{Context, Describe, Device, array, device, object, string, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::Remote;

/// Eight bytes of a kernel's argument may be a number or a handle, and only this tells which.
const ARGUMENT_INFO: &[u8] = b"-cl-kernel-arg-info";

enum Origin {
    Source(Vec<u8>),
    Il(Bytes),
    /// Binaries, built-in kernels or a link.
    Other,
}

/// The arguments of `clBuildProgram` and `clCompileProgram`.
pub struct BuildRequest {
    pub devices: Vec<Arc<Device>>,
    pub options: Option<Vec<u8>>,
    pub compile_only: bool,
    pub headers: Vec<(Vec<u8>, Arc<Program>)>,
}

#[derive(Default)]
struct State {
    /// Whether the driver has a program.
    exists: bool,
    /// The `clGetProgramInfo` answers that it has given since the last build.
    answers: FxHashMap<u32, Vec<u8>>,
    /// By device.
    builds: FxHashMap<u64, InfoTable>,
    options: FxHashMap<u64, Vec<u8>>,
    building: bool,
    /// Set if the argument info is there only because farcl asked: whether the program gave any options.
    unasked_argument_info: Option<bool>,
    signatures: FxHashMap<Vec<u8>, Arc<Signature>>,
    binaries: Option<Vec<Bytes>>,
}

pub struct Program {
    handle: Handle,
    pub remote: Remote,
    origin: Origin,
    state: Mutex<State>,
    /// Has one more reference for each of its kernels.
    pub(super) kernels: Arc<()>,
    pub devices: Vec<Arc<Device>>,
    pub context: Arc<Context>,
}

object!(Program, CL_INVALID_PROGRAM);

impl State {
    fn update(&mut self, description: pb::ProgramDescription) {
        self.exists = true;
        self.builds =
            description.builds.into_iter().map(|build| (build.id, build.info.unwrap_or_default())).collect();
        (self.answers, self.signatures, self.binaries) = Default::default();
    }
}

impl Program {
    fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let devices = if devices.is_empty() { context.devices.clone() } else { devices };
        let (remote, (state, kernels)) =
            (Remote::new(context.session(), ids::Kind::Program), Default::default());
        handles::register(|handle| Self { handle, remote, origin, state, kernels, devices, context })
    }

    /// Nothing goes to the server yet: what the source includes depends on the build's options.
    pub fn from_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context, Vec::new(), Origin::Source(source))
    }

    /// Gives the status of each binary, whether or not the creation succeeds.
    fn create(self: Arc<Self>, command: pb::CreateProgram) -> (ClResult<Arc<Self>>, Vec<cl_int>) {
        let (id, context, devices) = (self.remote.id, self.context.remote.id, device::ids(&self.devices));
        match self.remote.session.exchange(Kind::CreateProgram(pb::CreateProgram {
            id,
            context,
            devices,
            ..command
        })) {
            Ok(reply) => {
                self.state.lock().update(reply.program.unwrap_or_default());
                (check(reply.status).map(|()| self), reply.statuses)
            }
            Err(status) => (Err(status), Vec::new()),
        }
    }

    pub fn from_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: Vec<Bytes>,
    ) -> (ClResult<Arc<Self>>, Vec<cl_int>) {
        Self::new(context, devices, Origin::Other)
            .create(pb::CreateProgram { binaries, ..Default::default() })
    }

    pub fn from_il(context: Arc<Context>, il: Bytes) -> ClResult<Arc<Self>> {
        Self::new(context, Vec::new(), Origin::Il(il.clone()))
            .create(pb::CreateProgram { il, ..Default::default() })
            .0
    }

    pub fn from_built_in(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        names: Bytes,
    ) -> ClResult<Arc<Self>> {
        let command = pb::CreateProgram { built_in_kernels: Some(names), ..Default::default() };
        Self::new(context, devices, Origin::Other).create(command).0
    }

    pub fn build(&self, request: &BuildRequest) -> ClResult<()> {
        request.devices.iter().try_for_each(|device| self.check_device(device))?;
        {
            let mut state = self.state.lock();
            require(!state.building && Arc::strong_count(&self.kernels) == 1, CL_INVALID_OPERATION)?;
            state.building = true;
        }
        let devices = if request.devices.is_empty() { &self.devices } else { &request.devices };
        let outcome = self
            .build_command(request)
            .map(|command| self.remote.session.exchange(Kind::BuildProgram(command)));
        let mut state = self.state.lock();
        state.building = false;
        let options = request.options.as_deref();
        state.options.extend(devices.iter().map(|device| (device.id, options.unwrap_or_default().to_vec())));
        let asked = options.is_some_and(|options| {
            options.split(u8::is_ascii_whitespace).any(|option| option == ARGUMENT_INFO)
        });
        state.unasked_argument_info = (!asked && self.wants_argument_info()).then_some(options.is_some());
        match outcome {
            Ok(reply) => {
                let reply = reply?;
                reply.program.into_iter().for_each(|description| state.update(description));
                check(reply.status)
            }
            Err(problem) => {
                let mut build = InfoTable::default();
                build.set(CL_PROGRAM_BUILD_STATUS, value(CL_BUILD_ERROR));
                build.set_text(CL_PROGRAM_BUILD_LOG, &format!("farcl: {problem}\n"));
                state.builds.extend(devices.iter().map(|device| (device.id, build.clone())));
                (state.exists, state.answers, state.signatures, state.binaries) = Default::default();
                Err(if request.compile_only { CL_COMPILE_PROGRAM_FAILURE } else { CL_BUILD_PROGRAM_FAILURE })
            }
        }
    }

    /// With that option, NVIDIA's compiler fails on a kernel that has no arguments, and crashes on a long name.
    fn wants_argument_info(&self) -> bool {
        matches!(self.origin, Origin::Source(_)) && !self.devices[0].has_extension("cl_nv_compiler_options")
    }

    fn build_command(&self, request: &BuildRequest) -> Result<pb::BuildProgram, farcl_includes::Error> {
        let mut command = pb::BuildProgram {
            program: self.remote.id,
            devices: device::ids(&request.devices),
            options: request.options.clone().map(Bytes::from),
            compile_only: request.compile_only,
            source: None,
        };
        if let Origin::Source(source) = &self.origin {
            let headers =
                request.headers.iter().map(|(name, header)| Header { name, source: header.source() });
            let options = request.options.as_deref().unwrap_or_default();
            let bundle = farcl_includes::gather(source, options, &Vec::from_iter(headers))?;
            // Ours go first, where an unfinished option of the program's cannot swallow them.
            let ours = [
                self.wants_argument_info().then_some(ARGUMENT_INFO),
                (!bundle.files.is_empty()).then_some(&b"-I ."[..]),
            ];
            let all: Vec<&[u8]> = ours
                .into_iter()
                .flatten()
                .chain(request.options.as_ref().map(|_| &bundle.options[..]))
                .collect();
            command.options = (!all.is_empty()).then(|| all.join(&b' ').into());
            let files = bundle
                .files
                .into_iter()
                .map(|file| pb::SourceFile { name: file.name, text: file.text.into() });
            command.source = Some(pb::Source {
                context: self.context.remote.id,
                text: [
                    self.devices[0].source_prefix,
                    bundle.source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bundle.source),
                ]
                .concat()
                .into(),
                files: files.collect(),
            });
        }
        Ok(command)
    }

    /// A link that fails may still give a program, which holds the log.
    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: Option<Vec<u8>>,
        inputs: &[Arc<Program>],
    ) -> ClResult<(Arc<Self>, cl_int)> {
        for input in inputs {
            context.require_same(&input.context).map_err(|_| CL_INVALID_PROGRAM)?;
            require(input.state.lock().exists, CL_INVALID_OPERATION)?;
        }
        let listed = device::ids(&devices);
        let program = Self::new(context, devices, Origin::Other);
        let reply = program.remote.session.exchange(Kind::LinkProgram(pb::LinkProgram {
            id: program.remote.id,
            context: program.context.remote.id,
            devices: listed,
            options: options.clone().map(Bytes::from),
            inputs: inputs.iter().map(|input| input.remote.id).collect(),
        }))?;
        let mut state = State::default();
        state.update(reply.program.ok_or(reply.status.min(-1))?);
        state.options =
            program.devices.iter().map(|device| (device.id, options.clone().unwrap_or_default())).collect();
        state.unasked_argument_info =
            inputs.iter().find_map(|input| input.state.lock().unasked_argument_info);
        *program.state.lock() = state;
        Ok((program, reply.status))
    }

    pub fn specialize(&self, constant: u32, value: Option<Bytes>) -> ClResult<()> {
        self.context.require_il()?;
        require(matches!(self.origin, Origin::Il(_)), CL_INVALID_PROGRAM)?;
        let value = value.ok_or(CL_INVALID_VALUE)?;
        self.remote
            .session
            .call(Kind::Specialize(pb::Specialize { program: self.remote.id, constant, value }))
            .map(drop)
    }

    fn source(&self) -> &[u8] {
        if let Origin::Source(source) = &self.origin { source } else { &[] }
    }

    /// The program's device that `wanted` is, or is a part of.
    pub fn own_device<'a>(&self, wanted: &'a Device) -> Option<&'a Device> {
        wanted.lineage().find(|device| device::contains(&self.devices, device))
    }

    fn check_device(&self, device: &Device) -> ClResult<()> {
        self.own_device(device).map(drop).ok_or(CL_INVALID_DEVICE)
    }

    /// False only where the spec surely forbids a global size that the groups do not divide.
    pub(super) fn allows_non_uniform_groups(&self, device: &Device) -> bool {
        let options = self
            .build_info(device, CL_PROGRAM_BUILD_OPTIONS)
            .map(|text| info::text(&text))
            .unwrap_or_default();
        let old_language = matches!(self.origin, Origin::Source(_))
            && (!options.contains("-cl-std=") || options.contains("-cl-std=CL1."));
        let offered = device
            .info
            .get(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)
            .map_or(true, |flag| info::number(flag) != 0);
        offered && !old_language && !options.contains("-cl-uniform-work-group-size")
    }

    /// Whether a native build would have given the kernels their argument info.
    pub(super) fn shows_argument_info(&self) -> ClResult<bool> {
        let Some(with_options) = self.state.lock().unasked_argument_info else { return Ok(true) };
        Ok(info::number(&self.context.ask(Subject::KeepsArgumentInfo, with_options.into(), 0)?) != 0)
    }

    /// The kernel's signature, if one of that name has been made since the last build.
    pub(super) fn signature(&self, name: &[u8]) -> ClResult<Option<Arc<Signature>>> {
        let state = self.state.lock();
        require(state.exists && !state.building, CL_INVALID_PROGRAM_EXECUTABLE)?;
        Ok(state.signatures.get(name).cloned())
    }

    pub(super) fn remember(&self, name: &[u8], signature: Arc<Signature>) {
        self.state.lock().signatures.insert(name.to_vec(), signature);
    }

    fn ask(&self, name: cl_program_info) -> ClResult<Vec<u8>> {
        let state = self.state.lock();
        require(state.exists && !state.building, CL_INVALID_PROGRAM_EXECUTABLE)?;
        if let Some(answer) = state.answers.get(&name) {
            return Ok(answer.clone());
        }
        drop(state);
        let query = pb::Query {
            subject: Subject::Program.into(),
            object: self.remote.id,
            name,
            ..Default::default()
        };
        self.remote
            .session
            .query(query)
            .inspect(|answer| _ = self.state.lock().answers.insert(name, answer.clone()))
    }

    /// One for each of its devices, empty where there is none.
    pub fn binaries(&self) -> ClResult<Vec<Bytes>> {
        let (known, exists) = {
            let state = self.state.lock();
            (state.binaries.clone(), state.exists && !state.building)
        };
        let mut binaries = known.clone().unwrap_or_default();
        if known.is_none() && exists {
            let query =
                pb::Query { subject: Subject::Binaries.into(), object: self.remote.id, ..Default::default() };
            binaries = self.remote.session.call(Kind::Query(query))?.values;
            // The program makes room by the sizes that it was told, so they must not change.
            binaries = self.state.lock().binaries.get_or_insert(binaries).clone();
        }
        binaries.resize(self.devices.len(), Bytes::new());
        Ok(binaries)
    }

    pub fn build_info(&self, device: &Device, name: cl_program_build_info) -> ClResult<Vec<u8>> {
        let (id, state) = (self.own_device(device).ok_or(CL_INVALID_DEVICE)?.id, self.state.lock());
        Ok(match (name, state.builds.get(&id).and_then(|build| build.entries.get(&name))) {
            (CL_PROGRAM_BUILD_STATUS, _) if state.building => value(CL_BUILD_IN_PROGRESS),
            (CL_PROGRAM_BUILD_OPTIONS, _) => string(state.options.get(&id).map_or(&[], Vec::as_slice)),
            (_, Some(known)) => known.result()?.to_vec(),
            (CL_PROGRAM_BUILD_STATUS, None) => value(CL_BUILD_NONE),
            (CL_PROGRAM_BUILD_LOG, None) => string(b""),
            (CL_PROGRAM_BINARY_TYPE, None) => value(CL_PROGRAM_BINARY_TYPE_NONE),
            (CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, None) => value(0usize),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Describe for Program {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => value(self.handle.count()),
            CL_PROGRAM_CONTEXT => value(self.context.handle().address()),
            CL_PROGRAM_NUM_DEVICES => value(self.devices.len() as cl_uint),
            CL_PROGRAM_DEVICES => device::handle_array(&self.devices),
            CL_PROGRAM_SOURCE => string(self.source()),
            CL_PROGRAM_IL => {
                if let Origin::Il(il) = &self.origin {
                    il.to_vec()
                } else {
                    Vec::new()
                }
            }
            CL_PROGRAM_BINARY_SIZES => array(self.binaries()?.iter().map(Bytes::len)),
            CL_PROGRAM_NUM_KERNELS
            | CL_PROGRAM_KERNEL_NAMES
            | CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT
            | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => self.ask(name)?,
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
