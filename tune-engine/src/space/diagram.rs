//! A decision diagram of a group's valid combinations: a search tree in which equal subtrees are stored once.
//!
//! Each node knows how many combinations lie below it, which gives the count, the n-th member and so a uniform
//! draw, however rare valid combinations are.

use std::collections::HashMap;

use super::group::Group;

/// The node with nothing below it.
const DEAD: u32 = 0;
/// The node after the last level.
const END: u32 = 1;

/// These keep memory near 100 MB, unless the effort is unlimited.
const MAX_VISITED: usize = 1 << 20;
const MAX_EDGES: usize = 1 << 20;

/// A value's index and the node it leads to.
type Edge = (u32, u32);

struct Node {
    level: usize,
    count: u64,
    edges: Vec<Edge>,
}

/// Children come before their parents in `nodes`.
pub(super) struct Diagram {
    nodes: Vec<Node>,
    root: u32,
}

impl Diagram {
    /// `None` if that takes more steps than are left in `effort`, or the count overflows.
    pub fn build(group: &Group, effort: &mut u64) -> Option<Self> {
        let leaf = |count| Node { level: group.levels.len(), count, edges: Vec::new() };
        let room = if *effort > u64::MAX / 2 { usize::MAX } else { MAX_EDGES };
        let mut builder = DiagramBuilder {
            group,
            // A lone dimension is always listed: that is bounded, and no sampler does better.
            effort: if group.levels.len() == 1 { &mut { u64::MAX } } else { effort },
            room,
            indices: vec![0; group.width],
            relevant: (0..group.levels.len()).map(|depth| relevant_levels(group, depth)).collect(),
            visited: HashMap::new(),
            unique: HashMap::new(),
            nodes: vec![leaf(0), leaf(1)],
        };
        let root = builder.visit(0)?;
        Some(Self { nodes: builder.nodes, root })
    }

    pub fn count(&self) -> u64 {
        self.nodes[self.root as usize].count
    }

    pub fn contains(&self, group: &Group, indices: &[u32]) -> bool {
        let mut node = self.root;
        for level in &group.levels {
            let edges = &self.nodes[node as usize].edges;
            let Ok(edge) = edges.binary_search_by_key(&indices[level.dimension], |edge| edge.0) else { return false };
            node = edges[edge].1;
        }
        true
    }

    pub fn write_nth(&self, group: &Group, mut rank: u64, indices: &mut [u32]) {
        let mut node = &self.nodes[self.root as usize];
        for level in &group.levels {
            for &(index, child) in &node.edges {
                let child = &self.nodes[child as usize];
                if rank < child.count {
                    indices[level.dimension] = index;
                    node = child;
                    break;
                }
                rank -= child.count;
            }
        }
    }

    /// A shortest path, in one pass from the leaves up.
    pub fn write_nearest(&self, group: &Group, target: &[u32], indices: &mut [u32]) {
        let mut best: Vec<(f64, Edge)> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let through =
                |&edge: &Edge| (group.levels[node.level].distance(edge.0, target) + best[edge.1 as usize].0, edge);
            best.push(node.edges.iter().map(through).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, (0, END))));
        }
        let mut node = self.root;
        for level in &group.levels {
            (indices[level.dimension], node) = best[node as usize].1;
        }
    }
}

/// The earlier levels that constraints from `depth` on still read.
///
/// `None` where remembering visits cannot pay: no level has just stopped mattering, or the key would overflow.
fn relevant_levels(group: &Group, depth: usize) -> Option<Vec<usize>> {
    let read_from = |start: usize, earlier: usize| {
        let mut checks = group.levels[start..].iter().flat_map(|level| &level.checks);
        checks.any(|&c| group.constraints[c].uses.contains(&group.levels[earlier].dimension))
    };
    let relevant: Vec<usize> = (0..depth).filter(|&earlier| read_from(depth, earlier)).collect();
    relevant.iter().try_fold(1u64, |keys, &level| keys.checked_mul(group.levels[level].size.into()))?;
    let just_dropped =
        |earlier| !relevant.contains(&earlier) && (earlier + 1 == depth || read_from(depth - 1, earlier));
    (0..depth).any(just_dropped).then_some(relevant)
}

struct DiagramBuilder<'a> {
    group: &'a Group,
    effort: &'a mut u64,
    /// How many more edges may be stored.
    room: usize,
    indices: Vec<u32>,
    relevant: Vec<Option<Vec<usize>>>,
    visited: HashMap<(usize, u64), u32>,
    unique: HashMap<Vec<Edge>, u32>,
    nodes: Vec<Node>,
}

impl DiagramBuilder<'_> {
    fn visit(&mut self, depth: usize) -> Option<u32> {
        if depth == self.group.levels.len() {
            return Some(END);
        }
        let Some(relevant) = &self.relevant[depth] else { return self.expand(depth) };
        let levels = relevant.iter().map(|&level| &self.group.levels[level]);
        let key = levels.fold(0, |key, level| key * u64::from(level.size) + u64::from(self.indices[level.dimension]));
        if let Some(&node) = self.visited.get(&(depth, key)) {
            return Some(node);
        }
        let node = self.expand(depth)?;
        if self.visited.len() < MAX_VISITED {
            self.visited.insert((depth, key), node);
        }
        Some(node)
    }

    fn expand(&mut self, depth: usize) -> Option<u32> {
        let level = &self.group.levels[depth];
        *self.effort = self.effort.checked_sub(u64::from(level.size) * level.checks.len().max(1) as u64)?;
        let (mut edges, mut count) = (Vec::new(), 0u64);
        for index in 0..level.size {
            self.indices[level.dimension] = index;
            let child = if self.group.passes(level, &self.indices) { self.visit(depth + 1)? } else { DEAD };
            if child != DEAD {
                count = count.checked_add(self.nodes[child as usize].count)?;
                edges.push((index, child));
            }
        }
        if edges.is_empty() {
            return Some(DEAD);
        }
        if let Some(&node) = self.unique.get(&edges) {
            return Some(node);
        }
        self.room = self.room.checked_sub(edges.len())?;
        let node = u32::try_from(self.nodes.len()).ok()?;
        self.unique.insert(edges.clone(), node);
        self.nodes.push(Node { level: depth, count, edges });
        Some(node)
    }
}
