//! Seeded random launch functions that use every statement and operator of the language.

use fastrand::Rng;

/// The arguments that every generated function takes, apart from the queue and the buffers `x`, `y`, `z`, `o` and `v`.
pub const SCALARS: &str = "n: u32, k: i32, w: i64, a: f32, flag: bool";

/// A writer of source text.
pub struct Plans {
    rng: Rng,
    /// The integers in scope.
    names: Vec<String>,
    /// The writable buffers in scope.
    buffers: Vec<String>,
}

impl Plans {
    /// The same seed gives the same text.
    pub fn new(seed: u64) -> Self {
        let names = ["n", "k", "w", "A", "B", "D", "device.compute_units", "size_of::<f64>()"].map(String::from).into();
        Self { rng: Rng::with_seed(seed), names, buffers: vec!["y".into(), "z".into()] }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// The options of a function's attribute, and the function.
    pub fn function(&mut self, name: &str) -> (String, String) {
        let options = format!(
            "opencl = \"empty.cl\", params(A = [1, 2, 7], B = [-3, 0, 4], ON = bool, S = [\"p\", \"q\"]), \
             define(D = A * 3 - B), require(n != {})",
            self.rng.u32(..9)
        );
        self.names.extend(["v.offset()", "(v.is_aligned(8) as u8)"].map(String::from));
        let function = format!(
            "pub unsafe fn {name}(queue: &Queue, {SCALARS}, #[len(n.min(8))] x: &Buffer<f32>, \
             #[len(8)] y: &mut Buffer<f32>, #[len(6)] #[out] z: &mut Buffer<f32>, \
             #[len(7)] o: Option<&Buffer<f32>>, #[len(4)] v: &mut Buffer<f32>) -> Result<()> \
             {{ {} launch!(one(v.whole(), v.offset() as u8), global = 1)?; Ok(()) }}",
            self.block(2)
        );
        (options, function)
    }

    /// An integer expression.
    pub fn int(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.rng.u8(..3) == 0 { self.rng.i64(0..9).to_string() } else { self.pick(&self.names.clone()) };
        };
        let (a, b) = (self.int(depth), self.int(depth));
        match self.rng.u8(..15) {
            0..=3 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^"])),
            4 => format!("({a} {} {})", self.pick(&["/", "%"]), self.mostly_small(&b)),
            5 => format!("({a} {} {})", self.pick(&["<<", ">>"]), self.mostly_small(&b)),
            6 => format!("({a}).{}({b})", self.pick(&["min", "max"])),
            7 => format!("({a}).{}({})", self.pick(&["div_ceil", "next_multiple_of", "pow"]), self.mostly_small(&b)),
            8 => format!("({}).{}()", self.mostly_small(&a), self.pick(&["ilog2", "next_power_of_two"])),
            9 => self.pick(&[format!("(-{a})"), format!("(!{a})"), format!("({a}).abs()")]),
            10 => format!("(if {} {{ {a} }} else {{ {b} }})", self.test(depth)),
            11 => format!("({} as {})", self.mostly_small(&a), self.pick(&["u8", "i16", "u32", "i64", "usize"])),
            12 => format!("({} as i32)", self.float(depth)),
            13 => format!("({} {})", self.large(&a, &b), self.pick(&["% 7", ">> 61", "& 5"])),
            _ => format!("({} as u32)", self.test(depth)),
        }
    }

    /// An integer that is often above `i64::MAX`.
    fn large(&mut self, a: &str, b: &str) -> String {
        let seed = self.pick(&["0x9E37_79B9_7F4A_7C15", "u64::MAX", "(1 << 63)"]);
        let op = self.pick(&["+", "-", "/", "%", ">>", "&", "|", "^"]);
        let other = self.mostly_small(a);
        match self.rng.u8(..4) {
            0 => format!("({seed}).{}({other} as u64)", self.pick(&["min", "max"])),
            1 => format!("(if {seed} {} {b} {{ {seed} }} else {{ {a} }})", self.pick(&["<", ">", "!="])),
            _ => format!("({seed} {op} {other})"),
        }
    }

    /// Keeps most plans from ending at their first division or cast.
    fn mostly_small(&mut self, int: &str) -> String {
        if self.rng.u8(..8) == 0 { int.to_owned() } else { format!("(({int} & 3) + 1)") }
    }

    fn size(&mut self) -> String {
        let int = self.int(2);
        self.mostly_small(&int)
    }

    fn float(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.pick(&["a", "0.1", "2.5f32", "(k as f32)"]).into() };
        let (a, b) = (self.float(depth), self.float(depth));
        match self.rng.u8(..5) {
            0..=1 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/", "%"])),
            2 => format!("({a}).{}(-{b})", self.pick(&["min", "max"])),
            3 => format!("({} as {})", self.int(depth), self.pick(&["f32", "f64"])),
            _ => format!("({a} as f32).abs()"),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self
                .pick(&["flag", "ON", "(S == \"q\")", "(S != \"q\")", "(!device.is_gpu)", "o.is_some()", "o.is_none()"])
                .into();
        };
        let comparison = self.pick(&["==", "!=", "<", "<=", ">", ">="]);
        match self.rng.u8(..6) {
            0..=1 => format!("({} {comparison} {})", self.int(depth), self.int(depth)),
            2 => format!("({} {comparison} {})", self.float(depth), self.float(depth)),
            3 => format!(
                "({} {} !{})",
                self.test(depth),
                self.pick(&["&&", "||", "^", "&", "|", "=="]),
                self.test(depth)
            ),
            4 => format!("({}).is_multiple_of({})", self.int(depth), self.int(depth)),
            _ => format!("({}).is_power_of_two()", self.int(depth)),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let outer = (self.names.len(), self.buffers.len());
        let text = (0..self.rng.u8(2..5)).map(|_| self.statement(depth)).collect();
        self.names.truncate(outer.0);
        self.buffers.truncate(outer.1);
        text
    }

    fn statement(&mut self, depth: u32) -> String {
        let first = self.rng.usize(..self.buffers.len());
        let second = (first + self.rng.usize(1..self.buffers.len())) % self.buffers.len();
        let (first, second) = (self.buffers[first].clone(), self.buffers[second].clone());
        // Few names, so that some hide others.
        let name = format!("v{}", self.rng.u8(..3));
        match self.rng.u8(if depth > 0 { 0..14 } else { 0..10 }) {
            0 => {
                let (value, other, test) = (self.int(2), self.int(1), self.test(0));
                let chosen = format!("if {test} {{ ({value}, [0; 2]) }} else {{ (1, [{other}, 2]) }}");
                let text = self.pick(&[format!("let {name} = {value};"), format!("let ({name}, [_, ..]) = {chosen};")]);
                self.names.push(name);
                text
            }
            1 => {
                let name = format!("s{}", self.buffers.len());
                self.buffers.push(name.clone());
                format!("let {name} = scratch!(f32, {});", self.size())
            }
            2 => format!("fill!({}, {})?;", self.pick(&[&*first, "v"]), self.float(1)),
            3 if self.rng.u8(..4) == 0 => format!("copy!(v, {first})?;"),
            3 => format!("copy!({first}, {})?;", self.pick(&[&*second, "x", "o", "v"])),
            4 => format!("swap!({first}, {second});"),
            5..=8 => self.launch(&first),
            9 => format!("if {} && {} {{ return Ok(()); }}", self.test(1), self.test(0)),
            10..=11 => {
                format!("if {} {{ {} }} else {{ {} }}", self.test(2), self.block(depth - 1), self.block(depth - 1))
            }
            _ => {
                let range = format!("({} % 3 {} {} % 7)", self.int(1), self.pick(&["..", "..="]), self.int(1));
                let step = format!(".step_by({})", self.size());
                let range = range + self.pick(&["", &step]) + self.pick(&["", ".rev()"]);
                self.names.push(name.clone());
                let body = self.block(depth - 1);
                self.names.pop();
                format!("for {name} in {range} {{ {body} }}")
            }
        }
    }

    fn launch(&mut self, buffer: &str) -> String {
        let sides = self.rng.usize(1..=3);
        let mut sizes = || (0..sides).map(|_| self.size()).collect::<Vec<_>>().join(", ");
        let (extent, local) = (sizes(), sizes());
        let geometry = match self.rng.u8(..4) {
            0 => format!("global = [{extent}]"),
            1 => format!("groups = [{extent}], local = [{local}]"),
            2 => format!("global = [{extent}], local = [{local}], shared = {}", self.size()),
            _ => format!("global = [{extent}], local = [{local}]"),
        };
        let (kernel, int, float) = (self.pick(&["one", "two"]), self.int(3), self.float(2));
        let float_type = self.pick(&["f32", "f64"]);
        let (bound, len) = (self.size(), self.size());
        let range = self.pick(&[format!("{bound}.."), format!("..{bound}"), format!("1..={bound}")]);
        let slice = format!("{}.slice({range})", self.pick(&[buffer, "y", "o"]));
        let other = self.pick(&["x", "o", &slice]);
        let buffer = self.pick(&[buffer, &format!("if flag {{ {buffer} }} else {{ {other} }}")]).to_owned();
        let sampler = self.pick(&["sampler!(clamp)", "sampler!(normalized, mirrored_repeat, linear)"]);
        let extra =
            self.pick(&[format!("local!([f32; 4], {len})"), slice.clone(), "o".into(), "None".into(), sampler.into()]);
        let pair = format!("[{} as u16, {} as u16]", self.size(), self.size());
        let seed = format!("{} as {}", self.large("n", "w"), self.pick(&["u64", "f32"]));
        let pair = self.pick(&[&pair, &pair, &seed]);
        format!(
            "launch!({kernel}(n, a, x, {buffer}, {extra}, {pair}, {int} as i64, {float} as {float_type}), {geometry})?;"
        )
    }
}
