//! The record of recent accesses, against which each new one is checked for a race.
//!
//! A cell keeps the last plain write and two later accesses, each of which can stand for many lanes
//! of a warp. A third concurrent one displaces the second: that can hide a race under one schedule,
//! and never invents one. A page's cells are as wide as the narrowest access to it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Scope;
use crate::order::{Clocks, WarpId};

const PAGE: u64 = 1024;

/// An instruction's site, and how it touches memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Touch(u32);

impl Touch {
    const WRITE: u32 = 1;
    const ATOMIC: u32 = 2;
    const DEVICE: u32 = 4;

    #[inline]
    pub(crate) fn new(site: u32, writes: bool, atomic: Option<Scope>) -> Self {
        let scope = match atomic {
            None => 0,
            Some(Scope::Block) => Self::ATOMIC,
            Some(Scope::Device) => Self::ATOMIC | Self::DEVICE,
        };
        Self(site << 3 | scope | u32::from(writes))
    }

    pub(crate) fn site(self) -> u32 {
        self.0 >> 3
    }

    pub(crate) fn writes(self) -> bool {
        self.0 & Self::WRITE != 0
    }

    fn manner(self) -> u32 {
        self.0 & 7
    }

    pub(crate) fn noun(self) -> &'static str {
        let atomic = ["block-scope atomic read", "block-scope atomic write"];
        let nouns = [["read", "write"], atomic, [""; 2], ["atomic read", "atomic write"]];
        nouns[self.manner() as usize / 2][usize::from(self.writes())]
    }

    /// Atomics do not conflict when each one's scope holds the other's lane.
    fn conflicts(self, other: Self, same_block: bool) -> bool {
        let enough = if same_block { Self::ATOMIC } else { Self::DEVICE };
        (self.0 | other.0) & Self::WRITE != 0 && self.0 & other.0 & enough == 0
    }
}

/// Like accesses by some lanes of a warp, at one time. Without lanes, it is empty.
#[derive(Clone, Copy, Default)]
struct Record {
    warp: WarpId,
    lanes: u32,
    time: u32,
    touch: Touch,
}

/// The earlier access of a race.
pub(crate) struct Rival {
    pub warp: WarpId,
    pub lane: u32,
    pub touch: Touch,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Record,
    since: [Record; 2],
}

impl Cell {
    #[inline]
    fn access(&mut self, clocks: &Clocks, lane: usize, new: Record) -> Result<(), Rival> {
        let unordered = |old: &Record| clocks.unordered(lane, old.warp, old.lanes, old.time);
        for old in [&self.write, &self.since[0], &self.since[1]] {
            if old.lanes != 0
                && old.touch.conflicts(new.touch, old.warp.block() == new.warp.block())
                && let Some(lane) = unordered(old)
            {
                return Err(Rival { warp: old.warp, lane, touch: old.touch });
            }
        }
        if new.touch.manner() == Touch::WRITE {
            *self = Self { write: new, since: Default::default() };
            return Ok(());
        }
        let alike = |old: &Record| old.touch.manner() == new.touch.manner();
        let joins = |old: &Record| old.warp == new.warp && old.time == new.time && alike(old);
        if let Some(old) = self.since.iter_mut().find(|old| joins(old)) {
            (old.lanes, old.touch) = (old.lanes | new.lanes, new.touch);
            return Ok(());
        }
        let [first, second] = &mut self.since;
        if first.lanes == 0 || alike(first) && unordered(first).is_none() {
            *first = new;
        } else {
            // A write conflicts with more than a read does, so it is the one to keep.
            if second.touch.writes() && !new.touch.writes() {
                *first = *second;
            }
            *second = new;
        }
        Ok(())
    }
}

struct Page {
    /// A cell covers `1 << shift` bytes.
    shift: u32,
    cells: Vec<Cell>,
}

/// The accesses to one address space during one launch.
#[derive(Default)]
pub(crate) struct Shadow {
    numbers: FxHashMap<u64, usize>,
    pages: Vec<Page>,
    last: Option<(u64, usize)>,
}

impl Shadow {
    /// Records an access, unless it races.
    #[inline]
    pub(crate) fn access(
        &mut self,
        clocks: &Clocks,
        lane: usize,
        bytes: Range<u64>,
        touch: Touch,
    ) -> Result<(), Rival> {
        let new = Record { warp: clocks.id, lanes: 1 << lane, time: clocks.time(lane), touch };
        let shift = (bytes.start | bytes.end | 16).trailing_zeros();
        let mut address = bytes.start;
        while address < bytes.end {
            let page = self.page(address / PAGE, shift);
            page.cells[(address % PAGE) as usize >> page.shift].access(clocks, lane, new)?;
            address += 1 << page.shift;
        }
        Ok(())
    }

    #[inline]
    fn page(&mut self, number: u64, shift: u32) -> &mut Page {
        let index = match self.last {
            Some((last, index)) if last == number => index,
            _ => *self.numbers.entry(number).or_insert_with(|| {
                let cells = vec![Cell::default(); PAGE as usize >> shift];
                self.pages.push(Page { shift, cells });
                self.pages.len() - 1
            }),
        };
        self.last = Some((number, index));
        let page = &mut self.pages[index];
        if page.shift > shift {
            let wider = page.shift - shift;
            let cells = (0..PAGE as usize >> shift).map(|cell| page.cells[cell >> wider]).collect();
            *page = Page { shift, cells };
        }
        page
    }

    /// Whether the record holds a write to this byte.
    pub(crate) fn has_write(&self, address: u64) -> bool {
        self.numbers.get(&(address / PAGE)).is_some_and(|&index| {
            let page = &self.pages[index];
            let Cell { write, since } = &page.cells[(address % PAGE) as usize >> page.shift];
            since.iter().chain([write]).any(|old| old.lanes != 0 && old.touch.writes())
        })
    }

    /// The bytes that were read and written, ascending.
    pub(crate) fn footprint(&self) -> Footprint {
        let mut numbers: Vec<_> = self.numbers.iter().collect();
        numbers.sort_unstable();
        let mut spans: Vec<Span> = Vec::new();
        for (number, page) in numbers.into_iter().map(|(number, &at)| (number, &self.pages[at])) {
            for (start, cell) in (number * PAGE..).step_by(1 << page.shift).zip(&page.cells) {
                let records = [&cell.write, &cell.since[0], &cell.since[1]];
                let touches = records.iter().filter(|old| old.lanes != 0).map(|old| old.touch.0);
                let Some((any, all)) =
                    touches.map(|t| (t, t)).reduce(|a, b| (a.0 | b.0, a.1 & b.1))
                else {
                    continue;
                };
                let touch = Touch(any & Touch::WRITE | all & (Touch::ATOMIC | Touch::DEVICE));
                let end = start + (1 << page.shift);
                match spans.last_mut() {
                    Some((last, like)) if last.end == start && like.0 == touch.0 => last.end = end,
                    _ => spans.push((start..end, touch)),
                }
            }
        }
        Footprint(spans)
    }
}

type Span = (Range<u64>, Touch);

/// The global memory that a launch or a copy touched, as ascending disjoint spans.
#[derive(Default)]
pub(crate) struct Footprint(Vec<Span>);

impl Footprint {
    /// From spans that do not overlap, each with whether it is written.
    pub(crate) fn of(spans: impl IntoIterator<Item = (Range<u64>, bool)>) -> Self {
        let span = |(bytes, writes)| (bytes, Touch::new(0, writes, None));
        let mut spans: Vec<Span> = spans.into_iter().map(span).collect();
        spans.sort_by_key(|span| span.0.start);
        Self(spans)
    }

    /// An address at which the two conflict.
    pub(crate) fn conflict(&self, other: &Self) -> Option<u64> {
        self.0.iter().find_map(|(bytes, touch)| {
            let rest = &other.0[other.0.partition_point(|span| span.0.end <= bytes.start)..];
            let mut overlapping = rest.iter().take_while(|span| span.0.start < bytes.end);
            let rival = overlapping.find(|span| touch.conflicts(span.1, false))?;
            Some(rival.0.start.max(bytes.start))
        })
    }
}
