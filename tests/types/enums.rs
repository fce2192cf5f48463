//! Enums and recursive types.

use rayon_ad::{Differentiable, differentiate};

use crate::support::{X, assert_decided};

#[derive(Differentiable, Clone, Debug)]
enum Expr {
    Const(f64),
    Var(usize),
    Sum(Vec<Expr>),
    Mul(Box<Expr>, Box<Expr>),
    Scale {
        by: f64,
        inner: Box<Self>,
        #[passive]
        _label: String,
    },
    Nil,
}

#[differentiate]
impl Expr {
    fn eval(&self, x: &[f64]) -> f64 {
        match self {
            Self::Const(c) => *c,
            Expr::Var(i) => x[*i],
            Self::Sum(v) => v.iter().map(|e| e.eval(x)).sum(),
            Self::Mul(a, b) => a.eval(x) * b.eval(x),
            Self::Scale { by, inner, .. } => by * inner.eval(x),
            Self::Nil => 0.0,
        }
    }
    fn double(&mut self) {
        match self {
            Self::Const(c) | Self::Scale { by: c, .. } => *c *= 2.0,
            Self::Sum(v) => v.iter_mut().for_each(|e| e.double()),
            Self::Mul(a, _) => a.double(),
            _ => {}
        }
    }
}
fn tree() -> Expr {
    Expr::Sum(vec![
        Expr::Const(1.5),
        Expr::Nil,
        Expr::Scale {
            by: 0.3,
            _label: "a".into(),
            inner: Box::new(Expr::Mul(Box::new(Expr::Const(2.0)), Box::new(Expr::Var(1)))),
        },
    ])
}

#[differentiate]
fn grafted(x: &[f64]) -> f64 {
    let mut e = Expr::Mul(Box::new(Expr::Const(x[0])), Box::new(tree()));
    e.double();
    let c = e.clone();
    if let Expr::Mul(a, _) = &mut e {
        **a = Expr::Var(2);
    }
    e.eval(x) * c.eval(x)
}

#[test]
fn an_expression_tree_has_a_gradient_of_its_own_shape() {
    assert_decided(tree().eval_check(&X));
    assert_decided(tree().double_check());
    assert_decided(grafted::check(&X));
    assert_eq!(
        format!("{:?}", tree().eval_gradient(&X).1.0),
        "Sum([Const(1.0), Nil, Scale { by: -2.6, inner: Mul(Const(-0.39), Var(())) }])"
    );
}

#[derive(Differentiable, Clone)]
struct Node {
    v: f64,
    next: Option<Box<Node>>,
}

#[differentiate]
fn walk(x: &[f64]) -> f64 {
    let mut head: Option<Box<Node>> = None;
    for &v in x {
        head = Some(Box::new(Node { v, next: head.take() }));
    }
    let (mut s, mut cur) = (1.0, &head);
    while let Some(n) = cur {
        s = s * n.v + 1.0;
        cur = &n.next;
    }
    s
}

#[test]
fn a_linked_list_is_built_and_walked() {
    assert_decided(walk::check(&X));
}
