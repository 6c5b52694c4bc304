//! The server, as a client sees it that speaks the protocol itself and skips the ICD's checks.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::time::Instant;

use farcl_link::{Gateway, Pipe, SessionDialer};
use farcl_proto::ids::{Ids, Kind};
use farcl_proto::worker_client::WorkerClient;
use farcl_proto::{self as pb, Extent, Place, command, create_memory, operation, piece, place};
use farcl_tests::{Driver, Run, Server, TIMEOUT, Transport, farcl};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use opencl_sys::*;
use prost::Message;
use tempfile::TempDir;
use tonic::body::Body;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::util::BoxCloneService;

use crate::role::{USE_EVERY_PLATFORM, remote_and_local};

/// The size of each session's buffer.
const SIZE: u64 = 64;
/// A serial number that no session reaches.
const UNUSED: u64 = 1 << 40;

fn gateway(server: &Server) -> Gateway {
    Gateway::connect(&server.url().parse().unwrap(), None, Instant::now() + TIMEOUT).unwrap()
}

fn open(server: &Server) -> (pb::OpenResponse, SessionDialer) {
    gateway(server).open(pb::OpenRequest { protocol: pb::PROTOCOL, ..Default::default() }).unwrap()
}

#[track_caller]
fn receive<Out: Message, In: Message + Default>(pipe: &mut Pipe<Out, In>, deadline: Instant) -> In {
    loop {
        if let Some(message) = pipe.receive().expect("the session goes on") {
            return message;
        }
        let left = deadline.checked_duration_since(Instant::now()).expect("the worker answers in time");
        if !pipe.pump() {
            pipe.waiter().wait(None, Some(left));
        }
    }
}

fn at(memory: u64, x: u64) -> Place {
    Place { memory, x, ..Default::default() }
}

fn read(from: Place, extent: Extent) -> pb::Read {
    pb::Read { from: Some(from), extent: Some(extent) }
}

fn write(to: Place, extent: Extent, data: &[u8]) -> pb::Write {
    pb::Write { to: Some(to), extent: Some(extent), data: data.to_vec().into() }
}

fn buffer(size: u64) -> create_memory::Kind {
    create_memory::Kind::Buffer(pb::NewBuffer { size, ..Default::default() })
}

fn contents() -> Vec<u8> {
    (1..=SIZE as u8).collect()
}

/// A session with a context, a queue, a buffer that holds [`contents`], and a lane.
struct Session {
    commands: Pipe<pb::Batch, pb::Reports>,
    lane: Pipe<pb::Piece, pb::PieceResult>,
    /// All that has arrived on the command stream.
    heard: pb::Reports,
    calls: u64,
    ids: Ids,
    device: u64,
    context: u64,
    queue: u64,
    buffer: u64,
    _server: Server,
}

impl Session {
    fn start() -> Self {
        let server = Server::start(Driver::Pocl);
        Self::attach(open(&server), server)
    }

    fn attach((opened, dialer): (pb::OpenResponse, SessionDialer), server: Server) -> Self {
        let (ids, device) = (Ids::default(), opened.catalog.unwrap().platforms[0].devices[0].id);
        let [context, queue, id] = [Kind::Context, Kind::Queue, Kind::Memory].map(|kind| ids.next(kind));
        let mut session = Self {
            commands: dialer.commands(TIMEOUT).unwrap(),
            lane: dialer.lane(TIMEOUT).unwrap(),
            heard: pb::Reports::default(),
            calls: 0,
            ids,
            device,
            context,
            queue,
            buffer: id,
            _server: server,
        };
        let devices = vec![device];
        let memory = pb::CreateMemory { id, data: contents().into(), ..session.memory(buffer(SIZE)) };
        for creation in [
            command::Kind::CreateContext(pb::CreateContext { id: context, devices, properties: vec![] }),
            command::Kind::CreateQueue(pb::CreateQueue { id: queue, context, device, properties: vec![] }),
            command::Kind::CreateMemory(memory),
        ] {
            assert_eq!(session.call(creation), CL_SUCCESS);
        }
        session
    }

    fn memory(&self, kind: create_memory::Kind) -> pb::CreateMemory {
        let id = self.ids.next(Kind::Memory);
        pb::CreateMemory { id, context: self.context, kind: Some(kind), ..Default::default() }
    }

    fn enqueue(&self, operation: operation::Kind) -> pb::Enqueue {
        pb::Enqueue {
            queue: self.queue,
            event: self.ids.next(Kind::Event),
            visible: true,
            awaited: true,
            operation: Some(operation.into()),
            waits: vec![],
        }
    }

    fn marker(&self) -> pb::Enqueue {
        self.enqueue(operation::Kind::Marker(pb::Marker::default()))
    }

    fn send(&mut self, call: u64, kind: Option<command::Kind>) {
        self.commands.send(pb::Batch { commands: vec![pb::Command { call, kind }] }, 1);
    }

    #[track_caller]
    fn wait_for<T>(&mut self, find: impl Fn(&pb::Reports) -> Option<T>) -> T {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(found) = find(&self.heard) {
                return found;
            }
            let reports = receive(&mut self.commands, deadline);
            self.heard.faults.extend(reports.faults);
            self.heard.completions.extend(reports.completions);
            self.heard.replies.extend(reports.replies);
        }
    }

    /// Sends a command, and gives the status of its reply.
    #[track_caller]
    fn call(&mut self, kind: impl Into<Option<command::Kind>>) -> cl_int {
        self.calls += 1;
        let call = self.calls;
        self.send(call, kind.into());
        self.wait_for(|heard| Some(heard.replies.iter().find(|reply| reply.call == call)?.status))
    }

    #[track_caller]
    fn create(&mut self, memory: pb::CreateMemory) -> cl_int {
        self.call(command::Kind::CreateMemory(memory))
    }

    #[track_caller]
    fn submit(&mut self, enqueue: pb::Enqueue) -> cl_int {
        self.call(command::Kind::Enqueue(enqueue))
    }

    /// Enqueues without asking for a reply, and waits for the command's end.
    #[track_caller]
    fn complete(&mut self, enqueue: pb::Enqueue) -> pb::Completion {
        let event = enqueue.event;
        self.send(0, Some(command::Kind::Enqueue(enqueue)));
        let is_end = |completion: &&pb::Completion| completion.event == event && completion.status <= 0;
        self.wait_for(|heard| heard.completions.iter().find(is_end).cloned())
    }

    fn piece(&self, kind: piece::Kind) -> pb::Piece {
        pb::Piece { context: self.context, device: self.device, kind: Some(kind), ..Default::default() }
    }

    #[track_caller]
    fn transfer(&mut self, piece: pb::Piece) -> pb::PieceResult {
        self.lane.send(piece, 1);
        receive(&mut self.lane, Instant::now() + TIMEOUT)
    }

    /// Checks that the command stream and the lane both refuse a transfer with `status`.
    #[track_caller]
    fn assert_refused(&mut self, kind: piece::Kind, status: cl_int) {
        let operation = match kind.clone() {
            piece::Kind::Read(read) => operation::Kind::Read(read),
            piece::Kind::Write(write) => operation::Kind::Write(write),
        };
        assert_eq!(self.submit(self.enqueue(operation)), status, "on the command stream: {kind:?}");
        let result = self.transfer(self.piece(kind.clone()));
        assert_eq!((result.status, result.data.len()), (status, 0), "on the lane: {kind:?}");
    }

    /// Checks that every operation refuses a box with `status`.
    #[track_caller]
    fn assert_box_refused(&mut self, place: Place, extent: Extent, status: cl_int) {
        // Where it can be, the data is as long as the box, so that only the box is at fault.
        let data = vec![0; extent.bytes(1).filter(|&bytes| bytes <= 4 * SIZE).unwrap_or(1) as usize];
        self.assert_refused(piece::Kind::Read(read(place, extent)), status);
        self.assert_refused(piece::Kind::Write(write(place, extent, &data)), status);
        let (bad, good, extent) = (Some(place), Some(at(self.buffer, 0)), Some(extent));
        for operation in [
            operation::Kind::Fill(pb::Fill { to: bad, extent, pattern: vec![0].into() }),
            operation::Kind::Copy(pb::CopyMemory { from: bad, to: good, extent }),
            operation::Kind::Copy(pb::CopyMemory { from: good, to: bad, extent }),
        ] {
            assert_eq!(self.submit(self.enqueue(operation.clone())), status, "{operation:?}");
        }
    }

    /// Checks that the buffer is untouched, and that the command stream and the lane still work.
    #[track_caller]
    fn assert_sound(mut self) {
        let (whole, mut expected) = (read(at(self.buffer, 0), Extent::line(SIZE)), contents());
        let result = self.transfer(self.piece(piece::Kind::Read(whole)));
        assert_eq!((result.status, &result.data[..]), (CL_SUCCESS, &expected[..]));

        let last = write(at(self.buffer, SIZE - 1), Extent::line(1), &[0xff]);
        assert_eq!(self.transfer(self.piece(piece::Kind::Write(last))).status, CL_SUCCESS);
        expected[SIZE as usize - 1] = 0xff;
        let completion = self.complete(self.enqueue(operation::Kind::Read(whole)));
        assert_eq!((completion.status, &completion.data[..]), (CL_COMPLETE, &expected[..]));
    }
}

type Channel = BoxCloneService<http::Request<Body>, http::Response<hyper::body::Incoming>, hyper::Error>;

/// A stock HTTP/2 connection to a plaintext server, which first sends `preface`.
async fn channel(server: &Server, preface: &[u8]) -> Channel {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.write_all(preface).unwrap();
    stream.set_nonblocking(true).unwrap();
    let stream = TokioIo::new(tokio::net::TcpStream::from_std(stream).unwrap());
    let (mut sender, connection) = http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    BoxCloneService::new(tower::service_fn(move |request| sender.send_request(request)))
}

fn origin() -> http::Uri {
    http::Uri::from_static("http://farcl")
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(TIMEOUT, future).await.expect("the server answers in time")
}

fn plaintext_server() -> Server {
    Server::builder().driver(Driver::Pocl).transport(Transport::Plaintext).start()
}

#[test]
fn another_protocol_version_is_refused_naming_both() {
    let server = Server::start(Driver::Pocl);
    let request = pb::OpenRequest { protocol: 9999, version: "77.7.7".to_owned(), ..Default::default() };
    let error = gateway(&server).open(request).err().expect("a refusal").to_string();
    for word in ["protocol 9999", "77.7.7", &format!("protocol {} ", pb::PROTOCOL), pb::VERSION] {
        assert!(error.contains(word), "{word}: {error}");
    }
    assert!(server.sessions().is_empty());
}

#[test]
fn a_wrong_ticket_gets_no_session() {
    let (server, runtime) = (plaintext_server(), runtime());
    let opened = open(&server);
    let preface = pb::preface::encode(opened.0.session[..].try_into().unwrap());
    let others = open(&server).0.ticket;
    let mut worker = WorkerClient::with_origin(runtime.block_on(channel(&server, &preface)), origin());
    for ticket in [None, Some(&opened.0.ticket[1..]), Some(&others), Some(server.token())] {
        let mut batches = tonic::Request::new(tonic::codegen::tokio_stream::empty());
        let mut pieces = tonic::Request::new(tonic::codegen::tokio_stream::empty());
        if let Some(ticket) = ticket {
            for metadata in [batches.metadata_mut(), pieces.metadata_mut()] {
                metadata.insert("authorization", format!("Bearer {ticket}").parse().unwrap());
            }
        }
        let run = runtime.block_on(in_time(worker.run(batches))).unwrap_err();
        let transfer = runtime.block_on(in_time(worker.transfer(pieces))).unwrap_err();
        assert_eq!([run.code(), transfer.code()], [tonic::Code::Unauthenticated; 2], "{ticket:?}");
    }
    Session::attach(opened, server).assert_sound();
}

#[test]
fn health_answers_serving_without_a_token() {
    let server = plaintext_server();
    runtime().block_on(in_time(async {
        let mut health = HealthClient::with_origin(channel(&server, &[]).await, origin());
        for service in ["", "farcl.v1.Gateway"] {
            let answer = health.check(HealthCheckRequest { service: service.to_owned() }).await.unwrap();
            assert_eq!(answer.get_ref().status(), ServingStatus::Serving, "{service:?}");
        }
    }));
}

/// An authority's certificate, and a `server.pem` for the loopback address that it signed.
fn authority(name: &str) -> (String, String) {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, name);
    let [authority_key, key] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let root = authority.self_signed(&authority_key).unwrap().pem();
    let leaf = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let leaf = leaf.signed_by(&key, &rcgen::Issuer::new(authority, authority_key)).unwrap();
    let server = leaf.pem() + &root + &key.serialize_pem();
    (root, server)
}

#[test]
fn a_configured_authority_takes_the_place_of_the_pin() {
    let (folder, (root, chain_and_key)) = (TempDir::new().unwrap(), authority("ours"));
    for (name, text) in [("server.pem", chain_and_key), ("ca.pem", root), ("other.pem", authority("other").0)]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let server = Server::builder().driver(Driver::Pocl).state_dir(folder.path()).start();
    let (unpinned, _) = server.url().split_once('?').unwrap();
    let config = folder.path().join("client.toml");
    let configure = |line: &str| fs::write(&config, format!("servers = ['{unpinned}']\n{line}\n")).unwrap();
    let status = || farcl().arg("status").env("FARCL_CONFIG", &config).run();

    configure("ca = 'ca.pem'");
    status().success();
    let mut program = USE_EVERY_PLATFORM.with(|program| farcl_tests::farcl_run(&[], program));
    let outcome = program.env("FARCL_CONFIG", &config).run();
    assert_eq!(remote_and_local(&outcome), (1, 0), "{outcome}");

    for line in ["", "ca = 'other.pem'"] {
        configure(line);
        let outcome = status();
        assert!(!outcome.status.success() && outcome.stderr.contains("no trusted CA"), "{outcome}");
    }
}

#[test]
fn unknown_and_wrong_kind_ids_are_refused() {
    let mut session = Session::start();
    let (context, queue, device, memory) = (session.context, session.queue, session.device, session.buffer);
    let released = session.memory(buffer(SIZE));
    assert_eq!(session.create(released.clone()), CL_SUCCESS);
    assert_eq!(session.call(command::Kind::Release(released.id)), CL_SUCCESS);

    for id in [0, u64::MAX, Kind::Memory.id(UNUSED), queue, released.id] {
        session.assert_box_refused(at(id, 0), Extent::line(1), CL_INVALID_MEM_OBJECT);
    }
    let piece = session.piece(piece::Kind::Read(read(at(memory, 0), Extent::line(1))));
    for context in [0, Kind::Context.id(UNUSED), queue] {
        let creation = pb::CreateMemory { context, ..session.memory(buffer(SIZE)) };
        assert_eq!(session.create(creation), CL_INVALID_CONTEXT);
        assert_eq!(session.transfer(pb::Piece { context, ..piece.clone() }).status, CL_INVALID_CONTEXT);
    }
    for device in [0, Kind::Device.id(UNUSED), context] {
        let creation =
            pb::CreateQueue { id: session.ids.next(Kind::Queue), context, device, properties: vec![] };
        assert_eq!(session.call(command::Kind::CreateQueue(creation)), CL_INVALID_DEVICE);
        assert_eq!(session.transfer(pb::Piece { device, ..piece.clone() }).status, CL_INVALID_DEVICE);
    }
    for queue in [0, Kind::Queue.id(UNUSED), memory] {
        assert_eq!(session.submit(pb::Enqueue { queue, ..session.marker() }), CL_INVALID_COMMAND_QUEUE);
    }
    for kernel in [0, Kind::Kernel.id(UNUSED), memory] {
        let launch = pb::Launch { kernel, dimensions: 1, global: vec![1], ..Default::default() };
        assert_eq!(session.submit(session.enqueue(operation::Kind::Launch(launch))), CL_INVALID_KERNEL);
    }

    let other = pb::CreateContext { id: Kind::Context.id(UNUSED), devices: vec![device], properties: vec![] };
    assert_eq!(session.call(command::Kind::CreateContext(other.clone())), CL_SUCCESS);
    assert_eq!(session.transfer(pb::Piece { context: other.id, ..piece.clone() }).status, CL_INVALID_CONTEXT);

    assert_eq!(session.call(None), CL_INVALID_OPERATION);
    assert_eq!(session.transfer(pb::Piece { kind: None, ..piece }).status, CL_INVALID_VALUE);
    session.assert_sound();
}

#[test]
fn a_new_object_needs_a_free_id_of_its_kind() {
    let mut session = Session::start();
    let (context, device) = (session.context, session.device);
    for id in [session.buffer, 0, Kind::Queue.id(UNUSED)] {
        assert_eq!(
            session.create(pb::CreateMemory { id, ..session.memory(buffer(1)) }),
            CL_INVALID_MEM_OBJECT
        );
    }
    for id in [session.queue, 0, Kind::Memory.id(UNUSED)] {
        let creation = pb::CreateQueue { id, context, device, properties: vec![] };
        assert_eq!(session.call(command::Kind::CreateQueue(creation)), CL_INVALID_COMMAND_QUEUE);
    }
    for id in [context, 0, Kind::Memory.id(UNUSED)] {
        let creation = pb::CreateContext { id, devices: vec![device], properties: vec![] };
        assert_eq!(session.call(command::Kind::CreateContext(creation)), CL_INVALID_CONTEXT);
    }
    session.assert_sound();
}

#[test]
fn offsets_sizes_and_pitches_must_stay_inside_the_buffer() {
    let mut session = Session::start();
    let parent = session.buffer;
    for (origin, size) in
        [(0, SIZE + 1), (SIZE, 1), (SIZE - 1, 2), (u64::MAX, 2), (2, u64::MAX), (1 << 32, 1)]
    {
        session.assert_box_refused(at(parent, origin), Extent::line(size), CL_INVALID_VALUE);
        let part = create_memory::Kind::SubBuffer(pb::NewSubBuffer { parent, origin, size });
        assert_eq!(session.create(session.memory(part)), CL_INVALID_VALUE, "{size} bytes at {origin}");
    }
    session.assert_box_refused(at(parent, 0), Extent::new([8, 2, 1]), CL_INVALID_VALUE);

    let rect = |[x, y, z]: [u64; 3], row_pitch, slice_pitch| {
        let kind = place::Kind::Rect.into();
        Place { kind, y, z, row_pitch, slice_pitch, ..at(parent, x) }
    };
    let fitting = operation::Kind::Read(read(rect([12, 2, 0], 16, 64), Extent::new([4, 2, 1])));
    assert_eq!(session.complete(session.enqueue(fitting)).data[..], [45, 46, 47, 48, 61, 62, 63, 64]);
    for (place, extent) in [
        (rect([13, 2, 0], 16, 64), [4, 2, 1]),
        (rect([0, 0, 1], 16, 64), [4, 2, 1]),
        (rect([0, 0, 0], 3, 64), [4, 2, 1]),
        (rect([0, 0, 0], 16, 16), [4, 2, 2]),
        (rect([0, 0, 0], 16, 64), [4, 0, 1]),
        (rect([0, 0, 0], u64::MAX, u64::MAX), [4, 2, 1]),
        (rect([0, 0, 0], 16, 1 << 63), [4, 1, 3]),
        (rect([0, 1 << 60, 0], 16, 64), [4, 2, 1]),
        (rect([0, 0, 0], 16, 64), [4, 1 << 62, 1]),
    ] {
        session.assert_box_refused(place, Extent::new(extent), CL_INVALID_VALUE);
    }
    session.assert_box_refused(Place { kind: 99, ..at(parent, 0) }, Extent::line(1), CL_INVALID_VALUE);
    session.assert_refused(piece::Kind::Read(pb::Read::default()), CL_INVALID_VALUE);
    session.assert_sound();
}

#[test]
fn a_box_must_stay_inside_its_image() {
    let mut session = Session::start();
    let description = pb::NewImage {
        channel_order: CL_RGBA,
        channel_type: CL_UNSIGNED_INT8,
        image_type: CL_MEM_OBJECT_IMAGE2D,
        width: 4,
        height: 4,
        ..Default::default()
    };
    let image = session.memory(create_memory::Kind::Image(description));
    assert_eq!(session.create(image.clone()), CL_SUCCESS);
    let pixel =
        |memory, [x, y, z]: [u64; 3]| Place { kind: place::Kind::Image.into(), y, z, ..at(memory, x) };
    for origin in [[4, 0, 0], [0, 4, 0], [0, 0, 1], [u64::MAX, 0, 0]] {
        let kind = piece::Kind::Read(read(pixel(image.id, origin), Extent::line(1)));
        session.assert_refused(kind, CL_INVALID_VALUE);
    }
    let short = write(pixel(image.id, [0; 3]), Extent::line(4), &[0; 4]);
    session.assert_refused(piece::Kind::Write(short), CL_INVALID_VALUE);
    for mistaken in [at(image.id, 0), pixel(session.buffer, [0; 3])] {
        session.assert_refused(piece::Kind::Read(read(mistaken, Extent::line(1))), CL_INVALID_MEM_OBJECT);
    }
    for too_large in [
        pb::NewImage { width: 1 << 40, height: 1 << 40, ..description },
        pb::NewImage { parent: session.buffer, height: 5, ..description },
        pb::NewImage { parent: session.buffer, row_pitch: u64::MAX, ..description },
    ] {
        let creation = session.memory(create_memory::Kind::Image(too_large));
        assert_eq!(session.create(creation), CL_INVALID_IMAGE_SIZE, "{too_large:?}");
    }
    session.assert_sound();
}

#[test]
fn data_must_have_the_length_of_its_target() {
    let mut session = Session::start();
    for length in [0, 7, 9] {
        let wrong = write(at(session.buffer, 0), Extent::line(8), &vec![0; length]);
        session.assert_refused(piece::Kind::Write(wrong), CL_INVALID_VALUE);
    }
    for length in [7, 9] {
        let creation = pb::CreateMemory { data: vec![0; length].into(), ..session.memory(buffer(8)) };
        assert_eq!(session.create(creation), CL_INVALID_HOST_PTR);
    }
    for length in [0, 3] {
        let (to, extent) = (Some(at(session.buffer, 0)), Some(Extent::line(12)));
        let fill = operation::Kind::Fill(pb::Fill { to, extent, pattern: vec![0; length].into() });
        assert_eq!(session.submit(session.enqueue(fill)), CL_INVALID_VALUE);
    }
    let size = pb::MAX_PAYLOAD as u64 + 1;
    let large = session.memory(buffer(size));
    assert_eq!(session.create(large.clone()), CL_SUCCESS);
    session.assert_refused(piece::Kind::Read(read(at(large.id, 0), Extent::line(size))), CL_INVALID_VALUE);
    session.assert_sound();
}

#[test]
fn host_pointer_flags_are_refused() {
    let mut session = Session::start();
    for flags in [CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_HOST_NO_ACCESS, 1 << 31] {
        for data in [vec![], contents()] {
            let creation = pb::CreateMemory { flags, data: data.into(), ..session.memory(buffer(SIZE)) };
            assert_eq!(session.create(creation), CL_INVALID_VALUE, "flags {flags:#x}");
        }
    }
    session.assert_sound();
}

#[test]
fn an_include_name_is_no_path() {
    let (mut session, folder) = (Session::start(), TempDir::new().unwrap());
    let mut build = |name: &str| {
        let source = pb::Source {
            context: session.context,
            text: format!("#include \"{name}\"\nkernel void k(global int *p) {{ *p = VALUE; }}").into(),
            files: vec![pb::SourceFile { name: name.to_owned(), text: "#define VALUE 1\n".into() }],
        };
        session.call(command::Kind::BuildProgram(pb::BuildProgram {
            program: session.ids.next(Kind::Program),
            options: Some("-I .".into()),
            source: Some(source),
            ..Default::default()
        }))
    };
    // The worker's folder and this one are both in the temporary folder.
    let absolute = format!("{}/value.h", folder.path().display());
    let relative = format!("../{}/value.h", folder.path().file_name().unwrap().display());
    for name in [&absolute, &relative, "folder/value.h", "./value.h", "..", "", "value\0.h"] {
        assert_eq!(build(name), CL_INVALID_VALUE, "{name:?}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    assert_eq!(build("value.h"), CL_SUCCESS);
    session.assert_sound();
}

#[test]
fn unknown_events_are_refused() {
    let mut session = Session::start();
    for unknown in [Kind::Event.id(UNUSED), Kind::Memory.id(UNUSED), u64::MAX] {
        let waiting = pb::Enqueue { waits: vec![unknown], ..session.marker() };
        assert_eq!(session.submit(waiting), CL_INVALID_EVENT_WAIT_LIST);
    }
    let marker = session.marker();
    assert_eq!(
        session.submit(pb::Enqueue { waits: vec![marker.event], ..marker }),
        CL_INVALID_EVENT_WAIT_LIST
    );
    for event in [0, session.buffer] {
        assert_eq!(session.submit(pb::Enqueue { event, ..session.marker() }), CL_INVALID_EVENT);
    }
    session.assert_sound();
}

#[test]
fn a_failed_creation_poisons_its_id() {
    let mut session = Session::start();
    let (context, empty) = (session.context, session.memory(buffer(0)));
    session.send(0, Some(command::Kind::CreateMemory(empty.clone())));
    let fault = session.wait_for(|heard| heard.faults.first().cloned());
    assert_eq!((fault.status, fault.context), (CL_INVALID_BUFFER_SIZE, context), "{fault:?}");

    session.assert_box_refused(at(empty.id, 0), Extent::line(1), CL_INVALID_BUFFER_SIZE);
    let part = pb::NewSubBuffer { parent: empty.id, origin: 0, size: 1 };
    assert_eq!(session.create(session.memory(create_memory::Kind::SubBuffer(part))), CL_INVALID_BUFFER_SIZE);
    let again = pb::CreateMemory { id: empty.id, ..session.memory(buffer(SIZE)) };
    assert_eq!(session.create(again), CL_INVALID_MEM_OBJECT);
    assert_eq!(session.call(command::Kind::Release(empty.id)), CL_SUCCESS);
    session.assert_sound();
}

#[test]
fn a_late_failure_is_a_fault_and_fails_what_waits_for_it() {
    let mut session = Session::start();
    let failing = session.enqueue(operation::Kind::Read(read(at(session.buffer, SIZE), Extent::line(1))));
    let completion = session.complete(failing.clone());
    assert_eq!((completion.status, completion.data.len()), (CL_INVALID_VALUE, 0));
    let fault = session.wait_for(|heard| heard.faults.first().cloned());
    assert_eq!(
        (fault.status, fault.context, fault.queue),
        (CL_INVALID_VALUE, session.context, session.queue)
    );
    assert!(fault.text.contains("CL_INVALID_VALUE"), "{fault:?}");

    let overwrite = operation::Kind::Write(write(at(session.buffer, 0), Extent::line(1), &[0]));
    let dependent = pb::Enqueue { waits: vec![failing.event], ..session.enqueue(overwrite) };
    assert_eq!(session.complete(dependent).status, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    session.assert_sound();
}
