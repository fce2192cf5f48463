//! Adding what the tasks of a loop have deferred to the adjoints themselves.
//!
//! The work is divided by *target*: a job takes some pages of one array, and goes through the tasks in
//! their order. Each float thus gets its terms in a fixed order, however the jobs are dealt out.

use std::ops::Range;

use super::deferred::{Deferred, Shared, add_in_place};
use super::loose::{Line, PARTS};
use super::mirror::Mirror;
use crate::schedule::{Chunks, Cost};

/// Dealing out so little would take longer than adding it.
const MOST_BYTES_MERGED_ALONE: usize = 128 << 10;
const NANOS_PER_BYTE: f32 = 0.05;
const NANOS_PER_LOOSE_LINE: f32 = 5.0;
const LINES_AHEAD: usize = 12;
/// More arrays than this that overlap each other are merged by one job.
const MOST_ROUNDS: usize = 8;

/// Some mirrors, and the pages of theirs to merge, unless it is all of them.
type Job<'m> = (&'m [&'m Mirror], Option<Range<usize>>);

impl Deferred {
    /// Takes over the additions of the tasks of a loop that has ended.
    pub(crate) fn merge<'t>(&mut self, tasks: impl Iterator<Item = &'t Deferred> + Clone) {
        let used = tasks.clone().flat_map(|task| &task.mirrors).filter(|mirror| mirror.cells > 0);
        let is_brief = used.clone().map(Mirror::bytes).sum::<usize>() <= MOST_BYTES_MERGED_ALONE;
        let mut mirrors = Vec::new();
        for mirror in used {
            if !mirror.array.owner.is_private_at(self.depth()) {
                (mirror.array.defer)(mirror, self);
            } else if is_brief {
                run(&(&[mirror], None));
            } else {
                mirrors.push(mirror);
            }
        }
        if !mirrors.is_empty() {
            merge_mirrors(mirrors);
        }
        if tasks.clone().any(|task| !task.loose.lines.is_empty()) {
            self.merge_loose(&Vec::from_iter(tasks));
        }
    }

    fn merge_loose(&mut self, tasks: &[&Deferred]) {
        let (depth, count) = (self.depth(), tasks.iter().map(|task| task.loose.lines.len()).sum::<usize>());
        let parts = Chunks::new(PARTS, Cost::Nanos(count as f32 * NANOS_PER_LOOSE_LINE / PARTS as f32));
        if parts.count() <= 2 || depth > 0 {
            return tasks.iter().flat_map(|task| &task.loose.lines).for_each(|line| self.add_line(line));
        }
        let tasks = Shared(tasks);
        let each_task = Chunks::new(tasks.get().len(), Cost::Unknown);
        let sorted =
            each_task.map(|chunk| Vec::from_iter(each_task.range(chunk).map(|task| tasks.get()[task].loose.by_part())));
        parts.run(&|chunk| {
            let parts = parts.range(chunk);
            for (lines, ends) in sorted.iter().flatten() {
                let start = parts.start.checked_sub(1).map_or(0, |previous| ends[previous]);
                for position in start..ends[parts.end - 1] {
                    let line = &lines[position];
                    lines.get(position + LINES_AHEAD).inspect(|later| later.prefetch());
                    if line.is_f32 {
                        line.each::<f32>(|target, sum| add_in_place(target, &[sum]));
                    } else {
                        line.each::<f64>(|target, sum| add_in_place(target, &[sum]));
                    }
                }
            }
        });
    }

    fn add_line(&mut self, line: &Line) {
        if line.is_f32 {
            line.each::<f32>(|target, sum| self.add(target, line.owner, &[sum]));
        } else {
            line.each::<f64>(|target, sum| self.add(target, line.owner, &[sum]));
        }
    }
}

/// Arrays that overlap, as two arguments may, take turns in rounds.
fn merge_mirrors(mut mirrors: Vec<&Mirror>) {
    mirrors.sort_by_key(|mirror| mirror.array.key());
    let mut rounds: [(Vec<Job>, usize); MOST_ROUNDS] = Default::default();
    let mut rest = &mirrors[..];
    while let Some(first) = rest.first() {
        let mut end = first.array.extent().end;
        let overlaps = |mirror: &&&Mirror| {
            let extent = mirror.array.extent();
            (extent.start < end).then(|| end = end.max(extent.end)).is_some()
        };
        let cluster;
        (cluster, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
        let arrays = cluster.chunk_by(|a, b| a.array.key() == b.array.key());
        let bytes = |mirrors: &[&Mirror]| mirrors.iter().copied().map(Mirror::bytes).sum::<usize>();
        if arrays.clone().count() > MOST_ROUNDS {
            rounds[0].0.push((cluster, None));
            rounds[0].1 += bytes(cluster);
            continue;
        }
        for ((jobs, total), array) in rounds.iter_mut().zip(arrays) {
            let pages = array[0].pages();
            let parts = Chunks::new(pages, Cost::Nanos(bytes(array) as f32 * NANOS_PER_BYTE / pages as f32));
            jobs.extend((0..parts.count()).map(|part| (array, Some(parts.range(part)))));
            *total += bytes(array);
        }
    }
    for (jobs, bytes) in rounds.iter().filter(|(jobs, _)| !jobs.is_empty()) {
        let chunks = Chunks::new(jobs.len(), Cost::Nanos(*bytes as f32 * NANOS_PER_BYTE / jobs.len() as f32));
        let jobs = Shared(&jobs[..]);
        chunks.run(&|chunk| jobs.get()[chunks.range(chunk)].iter().for_each(run));
    }
}

fn run((mirrors, pages): &Job) {
    for mirror in *mirrors {
        (mirror.array.add_pages)(mirror, pages.clone().unwrap_or(0..mirror.pages()));
    }
}
