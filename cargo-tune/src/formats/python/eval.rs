//! Evaluates a parsed expression within a number of steps.

use super::ast::{Clause, Node};
use super::operators::Arithmetic;
use super::scope::Scope;
use super::value::{Fault, Value, spend};

pub(super) struct Machine<'a, S> {
    pub scope: &'a S,
    pub steps: &'a mut u64,
    pub locals: Vec<Value>,
}

impl<S: Scope> Machine<'_, S> {
    /// Leaves and integer arithmetic are most of a condition, so they are kept apart from the bulkier cases.
    #[inline(always)]
    pub fn eval(&mut self, node: &Node) -> Result<Value, Fault> {
        spend(self.steps, 1)?;
        match node {
            Node::Constant(value) => self.charged(value.clone()),
            Node::Name(name) => self.charged(self.scope.value(*name).clone()),
            Node::Arithmetic(first, rest) => self.arithmetic(first, rest),
            _ => self.compound(node),
        }
    }

    /// Reading a list or a string is charged by its size, which pays for whatever then goes through it.
    fn charged(&mut self, value: Value) -> Result<Value, Fault> {
        match value {
            Value::List(_) => spend(self.steps, value.weight())?,
            // Its first step is paid already.
            Value::Text(_) => spend(self.steps, value.weight() - 1)?,
            _ => {}
        }
        Ok(value)
    }

    fn arithmetic(&mut self, first: &Node, rest: &[(Arithmetic, Node)]) -> Result<Value, Fault> {
        let mut left = self.eval(first)?;
        for (operator, node) in rest {
            left = operator.apply(&left, &self.eval(node)?, self.steps)?;
        }
        Ok(left)
    }

    fn compound(&mut self, node: &Node) -> Result<Value, Fault> {
        match node {
            Node::Constant(_) | Node::Name(_) | Node::Arithmetic(..) => self.eval(node),
            Node::Values(name) => self.charged(self.scope.values(*name)),
            Node::Local(depth) => self.charged(self.locals[*depth].clone()),
            Node::List(items) => Ok(Value::List(self.each(items)?.into())),
            Node::Comprehension(element, clauses) => {
                let mut items = Vec::new();
                self.comprehend(element, clauses, &mut items)?;
                Ok(Value::List(items.into()))
            }
            Node::Call(function, arguments) => function.call(&self.each(arguments)?, self.steps),
            Node::Index(parts) => index(&self.eval(&parts[0])?, &self.eval(&parts[1])?),
            Node::Not(inner) => Ok(Value::Bool(!self.eval(inner)?.is_true())),
            Node::And(parts) => self.first_that_is(false, parts),
            Node::Or(parts) => self.first_that_is(true, parts),
            Node::If(parts) => {
                let chosen = if self.eval(&parts[0])?.is_true() { 1 } else { 2 };
                self.eval(&parts[chosen])
            }
            Node::Comparison(first, rest) => {
                let mut left = self.eval(first)?;
                for (comparison, node) in rest {
                    let right = self.eval(node)?;
                    if !comparison.holds(&left, &right)? {
                        return Ok(Value::Bool(false));
                    }
                    left = right;
                }
                Ok(Value::Bool(true))
            }
        }
    }

    fn each(&mut self, nodes: &[Node]) -> Result<Vec<Value>, Fault> {
        nodes.iter().map(|node| self.eval(node)).collect()
    }

    /// `and` and `or` give one of their operands, not a `bool`.
    fn first_that_is(&mut self, truth: bool, parts: &[Node]) -> Result<Value, Fault> {
        let mut value = Value::Bool(!truth);
        for part in parts {
            value = self.eval(part)?;
            if value.is_true() == truth {
                break;
            }
        }
        Ok(value)
    }

    fn comprehend(&mut self, element: &Node, clauses: &[Clause], items: &mut Vec<Value>) -> Result<(), Fault> {
        match clauses {
            [] => items.push(self.eval(element)?),
            [Clause::If(test), rest @ ..] => {
                if self.eval(test)?.is_true() {
                    self.comprehend(element, rest, items)?;
                }
            }
            [Clause::For(source), rest @ ..] => {
                for item in self.eval(source)?.items()? {
                    self.locals.push(item.clone());
                    self.comprehend(element, rest, items)?;
                    self.locals.pop();
                }
            }
        }
        Ok(())
    }
}

fn index(list: &Value, index: &Value) -> Result<Value, Fault> {
    let (items, index) = (list.items()?, index.integer().ok_or(Fault::Type("an index must be an integer"))?);
    let index = usize::try_from(if index < 0 { index + items.len() as i64 } else { index });
    index.ok().and_then(|index| items.get(index)).cloned().ok_or(Fault::Type("an index is out of range"))
}
