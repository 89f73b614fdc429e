//! Compiles the body. The code runs inside a closure that returns `Option<Result<(), Stop>>`, so that `?` serves the
//! expressions; it has `run` and `slot0` and so on, besides the names that expressions use.

use crate::expr::{compile, element_type, local};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use tune_spec::expr::Expr;
use tune_spec::function::Function;
use tune_spec::plan::{Launch, Operand, Range, Statement};

fn slot(index: usize) -> Ident {
    format_ident!("slot{index}")
}

pub fn body(function: &Function) -> TokenStream {
    let positions = 0..function.buffers().count();
    let (slots, statements) = (positions.clone().map(slot), block(function, &function.plan.statements));
    quote! {
        let device = run.device;
        #(let mut #slots = buffers[#positions];)*
        let mut body = || {
            #statements
            Some(Ok(()))
        };
        body().unwrap_or(Err(__tune::Stop::OVERFLOW))
    }
}

fn block(function: &Function, statements: &[Statement]) -> TokenStream {
    statements.iter().map(|each| statement(function, each)).collect()
}

fn step(call: TokenStream) -> TokenStream {
    quote!(match run.#call {
        Ok(done) => done,
        Err(stop) => return Some(Err(stop)),
    };)
}

fn statement(function: &Function, statement: &Statement) -> TokenStream {
    let compile = |expr| compile(function, expr);
    match statement {
        Statement::Let { local: index, value } => {
            let (name, value) = (local(*index), compile(value));
            quote!(let #name = #value;)
        }
        Statement::If { test, yes, no } => {
            let (test, yes, no) = (compile(test), block(function, yes), block(function, no));
            quote!(if #test { #yes } else { #no })
        }
        Statement::For { local: index, range: Range { start, end, step, reversed }, body } => {
            let (name, [start, end, step], body) =
                (local(*index), [start, end, step].map(compile), block(function, body));
            quote!(for #name in __tune::ops::range(#start, #end, #step, #reversed)? { #body })
        }
        Statement::Scratch { slot: index, len } => {
            let (name, element, len) =
                (slot(*index), element_type(function, function.plan.slots[*index]), compile(len));
            let made = step(quote!(scratch(size_of::<#element>(), #len)));
            quote!(let mut #name = #made)
        }
        Statement::Fill { slot: index, value } => {
            let (name, value) = (slot(*index), compile(value));
            step(quote!(fill(#name, __tune::Number::bits(#value))))
        }
        Statement::Copy { to, from } => {
            let (to, from) = (slot(*to), slot(*from));
            step(quote!(copy(#to, #from)))
        }
        Statement::Swap(a, b) => {
            let (a, b) = (slot(*a), slot(*b));
            quote!(::core::mem::swap(&mut #a, &mut #b);)
        }
        Statement::Launch(call) => step(launch(function, call)),
        Statement::Return => quote!(return Some(Ok(()));),
    }
}

fn launch(function: &Function, launch: &Launch) -> TokenStream {
    let Launch { kernel, in_groups, .. } = launch;
    let compile = |expr| compile(function, expr);
    let sizes = |sizes: &Vec<Expr>| {
        let sizes = sizes.iter().map(|size| crate::expr::compile(function, size));
        quote!(&[#(#sizes),*])
    };
    let optional = |value: Option<TokenStream>| value.map_or(quote!(None), |value| quote!(Some(#value)));
    let operands = launch.operands.iter().map(|operand| match operand {
        Operand::Buffer(index) => {
            let name = slot(*index);
            quote!(__tune::Operand::Buffer(#name.handle))
        }
        Operand::Scalar(value, _) => {
            let value = compile(value);
            quote!(__tune::Operand::Scalar(__tune::Number::bits(#value)))
        }
    });
    let (extent, local, shared) = (
        sizes(&launch.extent),
        optional(launch.local.as_ref().map(sizes)),
        optional(launch.shared.as_ref().map(compile)),
    );
    let (symbols, sources) =
        (launch.symbols.iter().map(|(name, _)| name), launch.symbols.iter().map(|(_, index)| slot(*index)));
    quote!(launch(&__tune::Launch {
        kernel: #kernel,
        operands: &[#(#operands),*],
        extent: #extent,
        in_groups: #in_groups,
        local: #local,
        shared: #shared,
        symbols: &[#((#symbols, #sources)),*],
    }))
}
