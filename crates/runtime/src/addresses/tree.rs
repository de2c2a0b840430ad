//! The address route's table: a balanced tree of disjoint ranges whose nodes never change.
//!
//! A change copies the path to it, so each submission can keep the tree that it started with, and
//! costs only the nodes that are new.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use spv_instrument_report::{Memory, NODE_WORDS, address_node};

use crate::{Error, mapped::Mapped, memory::Arena};

const LOWER: usize = 0;
const HIGHER: usize = 1;

#[derive(Clone, Default)]
pub(crate) struct Tree(Option<Arc<Node>>);

struct Node {
    range: Range<u64>,
    children: [Tree; 2],
    height: u8,
    /// Its copy for the device, which is made when a tree that holds it is first published.
    cell: OnceLock<Cell>,
}

/// Device memory for nodes.
pub(super) struct Cells {
    arena: Arc<Arena>,
    free: Mutex<Vec<Mapped>>,
}

struct Cell {
    /// Absent only while it is dropped.
    memory: Option<Mapped>,
    cells: Arc<Cells>,
}

impl Tree {
    /// The first range that ends above `address`.
    pub fn next(&self, address: u64) -> Option<Range<u64>> {
        let node = self.0.as_ref()?;
        match address < node.range.end {
            true => node.children[LOWER]
                .next(address)
                .or(Some(node.range.clone())),
            false => node.children[HIGHER].next(address),
        }
    }

    /// The tree with a range that overlaps none of its own.
    pub fn with(&self, range: Range<u64>) -> Self {
        let Some(node) = &self.0 else {
            return Self::node(range, Default::default());
        };
        let side = usize::from(range.start > node.range.start);
        node.replacing(side, node.children[side].with(range))
    }

    /// The tree without the range that starts at `start`.
    pub fn without(&self, start: u64) -> Self {
        let Some(node) = &self.0 else {
            return Self(None);
        };
        if start != node.range.start {
            let side = usize::from(start > node.range.start);
            return node.replacing(side, node.children[side].without(start));
        }
        let [lower, higher] = &node.children;
        match higher.next(0) {
            Some(next) => Self::balanced(next.clone(), [lower.clone(), higher.without(next.start)]),
            None => lower.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Writes the nodes that the device lacks, and gives the root's address, or 0 with no node.
    pub(super) fn publish(&self, cells: &Arc<Cells>) -> Result<u64, Error> {
        let Some(node) = &self.0 else { return Ok(0) };
        if node.cell.get().is_none() {
            let [lower, higher] = &node.children;
            let words = address_node(&node.range, [lower.publish(cells)?, higher.publish(cells)?]);
            let mut memory = cells.take()?;
            memory.store(0, &words);
            let cell = Cell {
                memory: Some(memory),
                cells: Arc::clone(cells),
            };
            node.cell.get_or_init(|| cell);
        }
        Ok(node
            .cell
            .get()
            .and_then(|cell| cell.memory.as_ref())
            .map_or(0, |memory| memory.address))
    }

    fn height(&self) -> u8 {
        self.0.as_ref().map_or(0, |node| node.height)
    }

    fn node(range: Range<u64>, children: [Self; 2]) -> Self {
        let height = 1 + children[LOWER].height().max(children[HIGHER].height());
        Self(Some(Arc::new(Node {
            range,
            children,
            height,
            cell: OnceLock::new(),
        })))
    }

    /// A node whose children differ in height by at most 2, rotated as in an AVL tree.
    fn balanced(range: Range<u64>, children: [Self; 2]) -> Self {
        let tall = usize::from(children[HIGHER].height() > children[LOWER].height());
        let short = children[1 - tall].clone();
        let Some(heavy) = children[tall]
            .0
            .clone()
            .filter(|heavy| heavy.height > short.height() + 1)
        else {
            return Self::node(range, children);
        };
        let join = |range: &Range<u64>, on_tall_side: &Self, other: &Self| {
            let mut children = [on_tall_side.clone(), other.clone()];
            children.rotate_left(tall);
            Self::node(range.clone(), children)
        };
        let (outer, inner) = (&heavy.children[tall], &heavy.children[1 - tall]);
        match inner
            .0
            .as_ref()
            .filter(|inner| inner.height > outer.height())
        {
            None => join(&heavy.range, outer, &join(&range, inner, &short)),
            Some(inner) => join(
                &inner.range,
                &join(&heavy.range, outer, &inner.children[tall]),
                &join(&range, &inner.children[1 - tall], &short),
            ),
        }
    }
}

impl Node {
    fn replacing(&self, side: usize, child: Tree) -> Tree {
        let mut children = self.children.clone();
        children[side] = child;
        Tree::balanced(self.range.clone(), children)
    }
}

impl Cells {
    const AT_ONCE: usize = 512;

    pub fn new(arena: &Arc<Arena>) -> Arc<Self> {
        Arc::new(Self {
            arena: Arc::clone(arena),
            free: Mutex::default(),
        })
    }

    fn take(&self) -> Result<Mapped, Error> {
        let mut free = self.free.lock();
        loop {
            if let Some(cell) = free.pop() {
                return Ok(cell);
            }
            let mut memory = self.arena.allocate(Self::AT_ONCE * NODE_WORDS)?;
            free.extend(std::iter::from_fn(|| memory.split_off(NODE_WORDS)));
        }
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.cells.free.lock().extend(self.memory.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_shallow_and_leaves_earlier_trees_as_they_were() {
        let range = |number: u64| 16 * number..16 * number + 8;
        let full = (0..1000).fold(Tree::default(), |tree, number| tree.with(range(number)));
        let thinned = (0..1000)
            .map(|step| step * 7 % 1000)
            .filter(|number| number % 10 != 0)
            .fold(full.clone(), |tree, number| tree.without(16 * number));
        assert!(full.height() <= 11 && thinned.height() <= 9);
        for number in 0..990 {
            assert_eq!(full.next(16 * number + 7), Some(range(number)));
            assert_eq!(full.next(16 * number + 8), Some(range(number + 1)));
            assert_eq!(
                thinned.next(16 * number),
                Some(range(number.next_multiple_of(10)))
            );
        }
        assert_eq!(full.next(16_000), None);
    }
}
