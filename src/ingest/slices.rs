//! A batch's rows, with buffers for each slice of their storage. One that is not sliced has one slice.

use nitrox_decode::{Decoder, Invalid};

use super::block::Block;
use super::sealed::Rows;
use crate::config::Slice;
use crate::{Writer, clusters};

pub(super) struct Slices {
    writer: &'static Writer,
    described: Vec<&'static Slice>,
    buffers: Vec<Buffers>,
    /// The slice of the last message, which is most likely that of the next.
    current: usize,
}

struct Buffers {
    decoder: Box<dyn Decoder>,
    /// The id of each message that made rows, and the number of rows up to its last.
    makers: Vec<(u64, usize)>,
}

impl Buffers {
    fn rows(&self) -> usize {
        self.makers.last().map_or(0, |(_, rows)| *rows)
    }
}

impl Slices {
    pub(super) fn new(writer: &'static Writer) -> Self {
        let described = clusters::slices(writer.storage.set);
        let buffers =
            (0..described.len().max(1)).map(|_| Buffers { decoder: (writer.new_decoder)(), makers: Vec::new() });
        Self { writer, buffers: buffers.collect(), described, current: 0 }
    }

    /// For the next message, whose rows are then to be kept or discarded.
    pub(super) fn decoder(&mut self) -> &mut dyn Decoder {
        &mut *self.buffers[self.current].decoder
    }

    /// If the new rows belong to another slice, discards them, turns to that slice and returns true. The
    /// message is then to be decoded again. `only` is the one slice that they may belong to.
    pub(super) fn turn_to_owner(&mut self, only: Option<usize>) -> Result<bool, Invalid> {
        let Some(Slice { by, .. }) = self.described.first() else { return Ok(false) };
        let (buffers, mut owners) = (&mut self.buffers[self.current], Vec::new());
        let kept = buffers.rows();
        buffers.decoder.visit(&mut |name, _, column| {
            let remainders =
                (kept..column.rows()).filter(|_| name == by).filter_map(|row| column.value(row)?.first().copied());
            owners.extend(remainders.filter_map(|low| self.described.iter().position(|slice| slice.holds(low))));
        });
        owners.dedup();
        match (&owners[..], only) {
            ([_, _, ..], _) => Err(Invalid::new(format!("by `{by}`, its rows belong to different slices"))),
            (&[owner], Some(only)) if owner != only => {
                Err(Invalid::new(format!("by `{by}` it belongs to slice {owner}, and came in a topic of slice {only}")))
            }
            (&[owner], _) if owner != self.current => {
                self.discard();
                self.current = owner;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn keep(&mut self, message: u64, rows: usize) {
        let buffers = &mut self.buffers[self.current];
        buffers.makers.push((message, buffers.rows() + rows));
    }

    pub(super) fn discard(&mut self) {
        let kept = self.buffers[self.current].rows();
        self.decoder().visit(&mut |_, _, column| column.truncate(kept));
    }

    pub(super) fn bytes(&mut self) -> usize {
        self.buffers.iter_mut().map(|buffers| buffers.decoder.bytes()).sum()
    }

    /// Empties the buffers.
    pub(super) fn take(&mut self) -> Vec<Rows> {
        let take = |buffers: &mut Buffers| {
            let rows = buffers.rows();
            let block = Block::take(&self.writer.storage.table, &mut *buffers.decoder, rows);
            Rows { block, makers: std::mem::take(&mut buffers.makers) }
        };
        self.buffers.iter_mut().map(take).collect()
    }
}
