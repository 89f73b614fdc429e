//! Barriers, and exchanges within a warp.

use super::line::{Line, WORD};
use crate::error::Result;
use crate::machine::{Barrier, Collective, Operation, Reduction, Register, Shuffle};

pub fn lower(line: &mut Line) -> Result<()> {
    let name = line.name;
    match name {
        "bar" if line.take("warp") => {
            line.one_of(&["sync"])?;
            let mask = line.values(line.operands::<1>()?, WORD)?;
            line.code.act(Operation::Collective(Collective::Wait), &[], &mask);
            Ok(())
        }
        "bar" | "barrier" => barrier(line),
        "activemask" if line.take("b32") => {
            let mask = line.code.obtain(Operation::ActiveMask, &[]);
            line.set(&[mask])
        }
        // Every thread sees each access at once, so a fence has nothing to wait for. A sleep may last no time.
        "membar" | "fence" | "nanosleep" => {
            line.accept(&["cta", "gl", "gpu", "sys", "sc", "acq_rel", "u32"]);
            Ok(())
        }
        _ if line.take("sync") => collective(line),
        _ => Err(line.unknown()),
    }
}

fn barrier(line: &mut Line) -> Result<()> {
    line.accept(&["cta", "aligned"]);
    let reductions = [("popc", Reduction::Count), ("and", Reduction::All), ("or", Reduction::Any)];
    let (kind, to, operands) = match line.one_of(&["sync", "arrive", "red"])? {
        "sync" => (Barrier::Wait, vec![], line.operands),
        "arrive" => (Barrier::Arrive, vec![], line.operands),
        _ => {
            let reduction = line.choice(&reductions).ok_or_else(|| line.unknown())?;
            line.accept(&["u32", "pred"]);
            (Barrier::Reduce(reduction), line.destinations()?, &line.operands[1..])
        }
    };
    let zero = line.code.constant(0);
    let from = match (kind, &line.values(operands, WORD)?[..]) {
        (Barrier::Wait, &[number]) => [number, zero, zero],
        (Barrier::Wait | Barrier::Arrive, &[number, threads]) => [number, threads, zero],
        (Barrier::Reduce(_), &[number, predicate]) => [number, zero, predicate],
        (Barrier::Reduce(_), &[number, threads, predicate]) => [number, threads, predicate],
        _ => return Err(line.unknown()),
    };
    line.code.act(Operation::Barrier(kind), &to, &from);
    Ok(())
}

/// Both of a collective's results. Its mask comes first in `from`.
fn exchange(line: &mut Line, kind: Collective, from: &[Register]) -> [Register; 2] {
    let results = [line.code.register(), line.code.register()];
    line.code.act(Operation::Collective(kind), &results, from);
    results
}

fn collective(line: &mut Line) -> Result<()> {
    let (name, ty) = (line.name, line.integer()?);
    if name == "shfl" {
        let shuffles =
            [("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Butterfly), ("idx", Shuffle::Index)];
        let shuffle = line.choice(&shuffles).ok_or_else(|| line.unknown())?;
        let [value, lane, bounds, mask] = line.inputs(WORD)?;
        let results = exchange(line, Collective::Shuffle(shuffle), &[mask, value, lane, bounds]);
        return line.set(&results);
    }
    let [value, mask] = line.inputs(WORD)?;
    let results = match name {
        "vote" => return vote(line, mask, value),
        "match" if line.take("any") => exchange(line, Collective::Match(ty), &[mask, value]),
        "match" if line.take("all") => {
            let [same, is_all] = exchange(line, Collective::Match(ty), &[mask, value]);
            [line.code.compute(&[same, is_all], |same, is_all, _| if is_all == 1 { same } else { 0 }), is_all]
        }
        "redux" => {
            let kind = line.choice(&[
                ("add", Collective::Sum),
                ("min", Collective::Least(ty)),
                ("max", Collective::Greatest(ty)),
                ("and", Collective::And),
                ("or", Collective::Or),
                ("xor", Collective::Xor),
            ]);
            exchange(line, kind.ok_or_else(|| line.unknown())?, &[mask, value])
        }
        _ => return Err(line.unknown()),
    };
    line.set(&results)
}

fn vote(line: &mut Line, mask: Register, predicate: Register) -> Result<()> {
    let outcome: fn(u64, u64) -> u64 = match line.one_of(&["ballot", "all", "any", "uni"])? {
        "ballot" => |ayes, _| ayes,
        "all" => |ayes, voters| (ayes == voters).into(),
        "any" => |ayes, _| (ayes != 0).into(),
        _ => |ayes, voters| (ayes == 0 || ayes == voters).into(),
    };
    let ballot = exchange(line, Collective::Ballot, &[mask, predicate]);
    let result = line.code.compute(&ballot, move |ayes, voters, _| outcome(ayes, voters));
    line.set(&[result])
}
