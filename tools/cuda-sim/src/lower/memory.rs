//! Loads, stores, atomics and addresses.

use super::line::{Line, WORD, parts};
use crate::error::Result;
use crate::machine::{Access, Combine, Operation, Register, window, window_at};
use crate::number::{Arithmetic, Float, Rounding, Type};
use crate::ptx::{Operand, Space};

/// The simulator has no caches, and every thread sees each access at once. That gives all that these ask for.
const ORDERS: [&str; 9] = ["weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys"];
const CACHE_HINTS: [&str; 18] = [
    "nc",
    "ca",
    "cg",
    "cs",
    "lu",
    "cv",
    "wb",
    "wt",
    "L1",
    "L2",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::64B",
    "L2::128B",
    "L2::256B",
];

/// Within a function that the kernel calls, `.param` means that function's parameters.
pub fn lower(line: &mut Line, is_in_call: bool) -> Result<()> {
    line.accept(&ORDERS);
    line.accept(&CACHE_HINTS);
    let space = line.choice(&Space::NAMES).map(|it| if it == Space::Param && is_in_call { Space::Local } else { it });
    match (line.name, line.operands) {
        ("ld" | "ldu", [_, place]) => {
            let (to, ty) = (line.destinations()?, line.ty()?);
            let (base, access) = access(line, place, space, ty, to.len())?;
            line.code.act(Operation::Load(access), &to, &[base]);
        }
        ("st", [place, values]) => {
            let ty = line.ty()?;
            let values = line.values(parts(values), ty)?;
            let (base, access) = access(line, place, space, ty, values.len())?;
            line.code.act(Operation::Store(access), &[], &[&[base], &values[..]].concat());
        }
        ("atom", [_, place, operands @ ..]) => {
            let to = line.destinations()?;
            atomic(line, &to, place, space, operands)?;
        }
        ("red", [place, operands @ ..]) => atomic(line, &[], place, space, operands)?,
        ("cvta", _) if line.take("u64") => {
            let start = window(space.ok_or_else(|| line.unknown())?);
            let added = if line.take("to") { start.wrapping_neg() } else { start };
            // An address within a window may come in a register of 32 bits.
            let kept = if added == start && start != 0 { u32::MAX.into() } else { u64::MAX };
            line.map::<1>(move |address, _, _| (address & kept).wrapping_add(added))?;
        }
        ("isspacep", _) => {
            let space = space.filter(|space| *space != Space::Const).ok_or_else(|| line.unknown())?;
            line.map::<1>(move |address, _, _| (window_at(address).unwrap_or(Space::Global) == space).into())?;
        }
        // It only brings memory nearer, and does not fault.
        ("prefetch", [_]) => {}
        _ => return Err(line.unknown()),
    }
    Ok(())
}

/// The register with an address's base, and how `count` elements there are accessed.
fn access(
    line: &mut Line,
    place: &Operand,
    space: Option<Space>,
    ty: Type,
    count: usize,
) -> Result<(Register, Access)> {
    let Operand::Address(place) = place else { return Err(line.unknown()) };
    let ((base, own_space), offset) = match &**place {
        Operand::Name(name, offset) => (line.names.base(name, line.code)?, *offset as u64),
        number => ((line.value(number, WORD)?, None), 0),
    };
    if count != line.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1) || ty.storage().bits < 8 {
        return Err(line.unknown());
    }
    Ok((base, Access { space: own_space.or(space), offset, element: ty.storage(), count }))
}

fn atomic(line: &mut Line, to: &[Register], place: &Operand, space: Option<Space>, operands: &[Operand]) -> Result<()> {
    let name = line.one_of(&["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"])?;
    let ty = line.ty()?;
    let (base, access) = access(line, place, space, ty, 1)?;
    let (integer, mask) = (ty.storage(), ty.storage().mask());
    let combine: Combine = match (name, ty) {
        _ if operands.len() != 1 + usize::from(name == "cas") || to.len() > 1 => return Err(line.unknown()),
        ("add", Type::Pair(format)) if line.take("noftz") => {
            Box::new(move |old, value, _| sum(format, old >> 16, value >> 16) << 16 | sum(format, old, value))
        }
        // In global memory, a sum of singles flushes subnormal numbers.
        ("add", Type::Float(format @ Float::Single)) if access.space != Some(Space::Shared) => {
            Box::new(move |old, value, _| format.flush(sum(format, format.flush(old), format.flush(value))))
        }
        ("add", Type::Float(format)) if format.bits() > 16 || line.take("noftz") => {
            Box::new(move |old, value, _| sum(format, old, value))
        }
        (_, Type::Float(_) | Type::Pair(_)) => return Err(line.unknown()),
        ("add", _) => Box::new(|old, value, _| old.wrapping_add(value)),
        ("min", _) => Box::new(move |old, value, _| integer.least(old, value)),
        ("max", _) => Box::new(move |old, value, _| integer.greatest(old, value)),
        ("inc", _) => Box::new(move |old, most, _| if old >= most & mask { 0 } else { old + 1 }),
        ("dec", _) => Box::new(move |old, most, _| if old == 0 || old > most & mask { most } else { old - 1 }),
        ("and", _) => Box::new(|old, value, _| old & value),
        ("or", _) => Box::new(|old, value, _| old | value),
        ("xor", _) => Box::new(|old, value, _| old ^ value),
        ("exch", _) => Box::new(|_, value, _| value),
        _ => Box::new(move |old, expected, value| if old == expected & mask { value } else { old }),
    };
    let from = [vec![base], line.values(operands, ty)?].concat();
    line.code.act(Operation::Atomic(access, combine), to, &from);
    Ok(())
}

fn sum(format: Float, a: u64, b: u64) -> u64 {
    format.calculate(Arithmetic::Add, Rounding::Nearest, [a, b, 0])
}
