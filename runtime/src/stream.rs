//! Queues of work on a device: copies, fills, events and synchronisation. Launches are in `launch`.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::allocation::{Access, Allocation, Queue, StreamKey};
use crate::lock::lock;
use crate::plugin::{Handle, Outcome, Plugin, Route};
use crate::{Device, Element, Error, Event, Result, Span, SpanMut};

/// A queue of work on one device, from [`Device::stream`] or [`Device::foreign_stream`].
///
/// On a GPU, calls return once the work is enqueued, unless they say that they block. On the host,
/// work is done by then. Dropping a stream of our own waits for its work.
///
/// While the caller captures the stream into a CUDA or HIP graph, launches, copies and fills are
/// recorded, and calls that block fail with [`Error::Capturing`]. The caller orders the replays with
/// every other use of their buffers, and keeps those buffers and the device alive for them.
#[derive(Debug)]
pub struct Stream {
    pub(crate) queue: Queue,
    device: Device,
}

impl Device {
    /// Creates a stream, which does not synchronise with the default stream.
    pub fn stream(&self) -> Result<Stream> {
        static NEXT: AtomicU64 = AtomicU64::new(0);

        let fault_word = self.0.call(|plugin| lock(&self.0.fault_words).acquire(plugin))?;
        let key = StreamKey::Own(NEXT.fetch_add(1, Ordering::Relaxed));
        let idle = lock(&self.0.idle_streams).pop();
        let queue = Queue { handle: idle.unwrap_or_default(), key, fault_word };
        let mut stream = Stream { queue, device: self.clone() };
        if idle.is_none() {
            self.0.call(|plugin| plugin.create_stream().map(|it| stream.queue.handle = it))?;
        }
        Ok(stream)
    }

    /// Borrows the caller's `CUstream`, `cudaStream_t` or `hipStream_t`. Borrowing the same one
    /// again allocates nothing. The host ignores `raw`.
    ///
    /// Null is the legacy default stream, even in a program built for per-thread default streams.
    /// Such a program passes `cudaStreamPerThread` or `hipStreamPerThread`.
    ///
    /// # Safety
    ///
    /// `raw` must be a stream of this device (on CUDA, of its primary context) that outlives the
    /// result. On HIP, once it has been destroyed, the buffers and events that were used on it may
    /// only be dropped.
    pub unsafe fn foreign_stream(&self, raw: *mut c_void) -> Result<Stream> {
        let (handle, words) = (Handle::of(raw), &self.0.fault_words);
        let fault_word = self.0.call(|plugin| lock(words).of_foreign(plugin, handle))?;
        let queue = Queue { handle, key: StreamKey::Foreign(handle), fault_word };
        Ok(Stream { queue, device: self.clone() })
    }
}

impl Stream {
    /// The device that does its work.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The driver's handle, for other libraries to enqueue work on. Null on the host.
    pub fn as_raw(&self) -> *mut c_void {
        self.queue.handle.pointer()
    }

    /// Blocks until the work enqueued so far has finished.
    ///
    /// # Errors
    ///
    /// [`Error::Fault`], once, if one of its kernels found a misuse; [`Error::Poisoned`] if any
    /// kernel on the device trapped.
    #[inline(always)]
    pub fn synchronize(&self) -> Result<()> {
        if !self.device.0.is_synchronous() {
            self.wait_for_gpu()?;
        }
        self.queue.fault_word.take(self.device.id())
    }

    fn wait_for_gpu(&self) -> Result<()> {
        let checked = self.check_not_capturing("be waited for");
        // Any other failure must not leave work running, since its memory may be borrowed.
        if !matches!(checked, Err(Error::Capturing { .. })) {
            self.drain()?;
        }
        checked
    }

    /// Sets `event` to the point after the work enqueued so far.
    pub fn record(&self, event: &mut Event) -> Result<()> {
        self.device.id().check_owns("an event", event.device.id())?;
        // SAFETY: the stream and the event are alive, and of one device.
        self.device.0.call(|plugin| unsafe { plugin.record(self.queue.handle, event.handle) })?;
        event.recorder = Some(self.queue.fault_word.clone());
        // Host devices share events but not fault words, whose context must outlive them.
        event.device = self.device.clone();
        Ok(())
    }

    /// Makes later work wait for the point that `event` marks now. The caller does not block.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.device.id().check_owns("an event", event.device.id())?;
        // SAFETY: the stream and the event are alive, and of one device.
        self.device.0.call(|plugin| unsafe { plugin.wait(self.queue.handle, event.handle) })
    }

    /// Copies between buffers and pinned memory, in any direction.
    pub fn copy<'a, T: Element>(
        &self,
        from: impl Into<Span<'a, T>>,
        to: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        let (from, SpanMut(to)) = (from.into(), to.into());
        let route = match (from.pinned(), to.pinned()) {
            (_, Some(to)) => Route::ToHost { from: from.address(), to },
            (Some(from), None) => Route::ToDevice { from, to: to.address() },
            (None, None) => Route::Within { from: from.address(), to: to.address() },
        };
        self.transfer(route, [from.len(), to.len()], &[(from, Access::Read), (to, Access::Write)])
    }

    /// Copies a slice to the device, and blocks until the stream has done so.
    pub fn upload<'a, T: Element>(&self, from: &[T], to: impl Into<SpanMut<'a, T>>) -> Result<()> {
        let SpanMut(to) = to.into();
        self.check_not_capturing("upload a slice")?;
        let route = Route::ToDevice { from: from.as_ptr().cast(), to: to.address() };
        self.transfer(route, [from.len(), to.len()], &[(to, Access::Write)])?;
        self.synchronize()
    }

    /// Copies from the device to a slice, and blocks until the stream has done so.
    ///
    /// # Errors
    ///
    /// As [`Stream::synchronize`], and if another stream wrote `from` and has a fault to report.
    pub fn download<'a, T: Element>(
        &self,
        from: impl Into<Span<'a, T>>,
        to: &mut [T],
    ) -> Result<()> {
        let from = from.into();
        self.check_not_capturing("download to a slice")?;
        let route = Route::ToHost { from: from.address(), to: to.as_mut_ptr().cast() };
        self.transfer(route, [from.len(), to.len()], &[(from, Access::Read)])?;
        self.synchronize()?;
        from.owner.map_or(Ok(()), Allocation::check_writer)
    }

    /// Sets every element of `to` to `value`.
    pub fn fill<'a, T: Element>(&self, to: impl Into<SpanMut<'a, T>>, value: T) -> Result<()> {
        let SpanMut(to) = to.into();
        to.check_on(self.device.id())?;
        if to.is_empty() {
            return Ok(());
        }
        let (start, bytes) = (to.address(), to.bytes());
        let words = [0, 32, 64, 96].map(|shift| (value.bits() >> shift) as u32);
        let words = &words[..size_of::<T>() / 4];
        // SAFETY: every range lies within the span, which is ordered and borrowed for writing.
        self.enqueue(to.owner.into_iter().map(|it| (it, Access::Write)), |plugin| unsafe {
            if words.iter().all(|&word| word == words[0]) {
                return plugin.fill(self.queue.handle, start, words[0], bytes / 4);
            }
            // Drivers repeat at most 32 bits: write one element, then double what is written.
            for (address, &word) in (start..).step_by(4).zip(words) {
                plugin.fill(self.queue.handle, address, word, 1)?;
            }
            let mut done = size_of::<T>();
            while done < bytes {
                let more = done.min(bytes - done);
                let route = Route::Within { from: start, to: start + done as u64 };
                plugin.copy(self.queue.handle, route, more)?;
                done += more;
            }
            Ok(())
        })
    }

    /// Enqueues a copy. `spans` holds its source and destination, except one that is a slice.
    pub(crate) fn transfer<T: Element>(
        &self,
        route: Route,
        [from, to]: [usize; 2],
        spans: &[(Span<'_, T>, Access)],
    ) -> Result<()> {
        if from != to {
            return Err(Error::Length { from, to });
        }
        spans.iter().try_for_each(|(span, _)| span.check_on(self.device.id()))?;
        if from == 0 {
            return Ok(());
        }
        let uses = spans.iter().filter_map(|&(span, access)| Some((span.owner?, access)));
        // SAFETY: both ends have this length. Spans are ordered, and callers wait for slices.
        self.enqueue(uses, |plugin| unsafe {
            plugin.copy(self.queue.handle, route, from * size_of::<T>())
        })
    }

    /// Enqueues `work`, ordered after every earlier use of memory that conflicts with `uses`.
    #[inline]
    pub(crate) fn enqueue<'a>(
        &self,
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
        work: impl FnOnce(&dyn Plugin) -> Outcome,
    ) -> Result<()> {
        if self.device.0.is_synchronous() {
            return self.device.0.call(work);
        }
        // Whether part of the work may be in the queue with no event to wait on.
        let mut untracked = false;
        let enqueued = self.device.0.call(|plugin| {
            // SAFETY: the stream is alive.
            if unsafe { plugin.capture_id(self.queue.handle)? }.is_some() {
                lock(&self.device.0.fault_words).keep_for_graph(&self.queue.fault_word);
                uses.for_each(|(it, access)| it.record_captured_use(&self.queue, access));
                return work(plugin);
            }
            untracked = true;
            uses.clone().try_for_each(|(it, access)| it.order_use(plugin, &self.queue, access))?;
            work(plugin)?;
            uses.clone().try_for_each(|(it, access)| it.record_use(plugin, &self.queue, access))
        });
        if enqueued.is_err() && untracked {
            let _ = self.drain();
        }
        enqueued
    }

    /// The driver's number for the graph capture that the stream is in, if it is in one.
    pub(crate) fn capture_id(&self) -> Result<Option<u64>> {
        // SAFETY: the stream is alive.
        self.device.0.call(|plugin| unsafe { plugin.capture_id(self.queue.handle) })
    }

    /// Refuses to do `what` during a capture. The driver would refuse too, but would also
    /// invalidate the capture.
    pub(crate) fn check_not_capturing(&self, what: &'static str) -> Result<()> {
        match self.capture_id()? {
            Some(_) => Err(Error::Capturing { device: self.device.id(), what }),
            None => Ok(()),
        }
    }

    fn drain(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.device.0.wait(|plugin| unsafe { plugin.synchronize_stream(self.queue.handle) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if matches!(self.queue.key, StreamKey::Own(_)) && self.queue.handle != Handle::default() {
            // Its fault word will go to another stream, and its kernels' modules may be unloaded.
            let _ = self.drain();
            lock(&self.device.0.idle_streams).push(self.queue.handle);
        }
    }
}
