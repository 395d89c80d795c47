//! Graphs that were captured, and their replay.

use std::sync::Arc;

use super::capture::Node;
use super::stream::Stream;
use super::work::{VectorClock, Work};
use super::{Driver, Error, Handle};

/// A graph that is ready to launch.
pub(super) struct Executable {
    nodes: Vec<Node>,
    /// The end of its latest launch, which the next one follows.
    finished: VectorClock,
}

impl Driver {
    /// Makes an executable copy of a graph.
    pub fn instantiate(&mut self, graph: Handle) -> Result<Handle, Error> {
        let nodes = self.graphs.get(&graph).ok_or(Error::InvalidValue)?.clone();
        let handle = self.handle();
        self.executables.insert(handle, Executable { nodes, finished: VectorClock::default() });
        Ok(handle)
    }

    /// Destroys a graph. Its executable copies stay.
    pub fn destroy_graph(&mut self, graph: Handle) -> Result<(), Error> {
        self.graphs.remove(&graph).map(drop).ok_or(Error::InvalidValue)
    }

    /// Destroys an executable graph. Launches already enqueued still run.
    pub fn destroy_executable(&mut self, executable: Handle) -> Result<(), Error> {
        self.executables.remove(&executable).map(drop).ok_or(Error::InvalidValue)
    }

    /// Enqueues a replay. Each node gets a hidden stream of its own, so that nodes which the graph
    /// leaves unordered can race.
    pub fn launch_graph(
        &mut self,
        device: usize,
        stream: Handle,
        executable: Handle,
    ) -> Result<(), Error> {
        let (key, device) = self.resolve(device, stream)?;
        self.check_legacy_use(key)?;
        self.check_not_capturing(key)?;
        let graph = self.executables.get(&executable).ok_or(Error::InvalidValue)?;
        let (nodes, mut start) = (graph.nodes.clone(), graph.finished.clone());
        if nodes.iter().any(|node| self.is_unloaded(&node.work)) {
            eprintln!("simulator: a graph is replayed after its module was unloaded");
            self.stats.findings += 1;
            return Err(Error::InvalidHandle);
        }
        start.join(&self.predecessors(key));

        let (mut ends, mut finished) = (Vec::new(), start.clone());
        for Node { work, after } in nodes {
            let mut stream = Stream::hidden(device, start.clone());
            after.iter().for_each(|&node| stream.tail.join(&ends[node]));
            let hidden = self.handle();
            self.streams.insert(hidden, stream);
            let end = self.enqueue(hidden, work);
            finished.join(&end);
            ends.push(end);
        }
        self.streams.entry(key).and_modify(|it| it.tail.join(&finished));
        self.executables.entry(executable).and_modify(|it| it.finished = finished);
        Ok(())
    }

    fn is_unloaded(&self, work: &Work) -> bool {
        let Work::Launch(program, _) = work else { return false };
        !self.functions.values().any(|it| Arc::ptr_eq(&it.program, program))
    }
}
