//! What the tuner times is what the program launches: the interpreted and the compiled plan take the same steps.

mod recorder;

use recorder::{Case, Recorder};
use tune_core::tuning::Value;
use tune_project::problem::call;
use tune_runtime::driver::{DeviceExt, Handle, Pass};
use tune_spec::function::Function;
use tune_tests::{Project, Run, plans::Plans};

const FUNCTIONS: u64 = 40;

fn interpreted(function: &Function, ((a, b, on, s), (n, k, w, float, flag)): Case) -> String {
    let mut recorder = Recorder::default();
    let (device, stream) = (recorder.device(), recorder.clone());
    let config = function.config_from_text(&format!("A={a} B={b} ON={on} S={s:?}")).unwrap();
    let mut args = [n.into(), k.into(), w, 0, 0, 0, 0, 0, 0, 0, recorder::offset(n) as i64].map(Value::Int);
    args[8] = Value::Bool(k != 0);
    (args[3], args[4]) = (Value::Float(float.into()), Value::Bool(flag));
    let outcome = call(function, &[], &config, &args, &device).and_then(|call| {
        call.check(device.info(), Some(&stream), &function.plan.kernels)?;
        // SAFETY: the recorder touches no memory.
        let mut pass = unsafe { Pass::live(device.info(), &stream, &mut recorder) };
        call.run(
            &(1..=call.argument_bytes.len() + call.scratch.len()).map(Handle).collect::<Vec<_>>(),
            &mut pass,
            &function.plan.kernels,
        )
    });
    stream.take(outcome.is_ok())
}

#[test]
fn both_readings_of_a_plan_give_the_same_launches() {
    let functions: Vec<_> = (0..FUNCTIONS).map(|seed| Plans::new(seed).function(&format!("f{seed}"))).collect();
    let mut source: String =
        functions.iter().map(|(options, item)| format!("#[tunable({options})]\n{item}\n")).collect();
    source += "mod recorder;\nuse tune_runtime::*;\nfn main() {\n";
    for at in 0..FUNCTIONS {
        source += &format!(
            "for ((a, b, on, s), (n, k, w, float, flag)) in recorder::cases() {{
                let recorder = recorder::Recorder::default();
                let queue = Queue::on(&recorder.device()).unwrap();
                let [x, mut y, mut z, o] = [8; 4].map(|len| queue.zeros::<f32>(len).unwrap());
                let mut v = queue.zeros::<f32>(300).unwrap();
                let mut v = v.slice_mut(recorder::offset(n)..).unwrap();
                let params = f{at}_tuning::Params {{ a, b, on, s }};
                let outcome = unsafe {{ f{at}_tuning::with_params(&queue, params, n, k, w, float, flag, &x, &mut y, &mut z, (k != 0).then_some(&o), &mut v) }};
                println!(\"{{}}\", recorder.take(outcome.is_ok()));
            }}\n"
        );
    }
    let project = Project::new("plans");
    project
        .write("src/main.rs", source + "}\n")
        .write("src/recorder.rs", include_str!("recorder.rs"))
        .write("empty.cl", "");
    let compiled = project.cargo("run").env("TUNE_MODE", "defaults").ok().stdout;
    let mut lines = compiled.lines();
    for (options, item) in &functions {
        let function = tune_spec::parse::parse(options.parse().unwrap(), item.parse().unwrap()).unwrap().function;
        for case in recorder::cases() {
            assert_eq!(lines.next().unwrap(), interpreted(&function, case), "{case:?} in {item}");
        }
    }
    for (step, least) in [
        ("launch", 1000),
        ("fill", 100),
        ("copy", 100),
        ("refused", 100),
        ("Slice", 100),
        ("Local", 100),
        ("Sampler", 100),
        ("Handle(0)", 100),
    ] {
        assert!(compiled.matches(step).count() >= least, "too few cases have `{step}` to show anything");
    }
}
