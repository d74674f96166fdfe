//! Fits thousands of constants to tracks at once, each with a prior that holds what tracks cannot see.
//!
//! A *node* is a thing with `D` constants, such as a sensor with its x, y and z. Each is the sum of a parameter of its
//! own and of some that it shares, as with its ladder. Parameters fall into classes. The prior of a class is a
//! Gaussian whose width is itself fitted (MacKay, Neural Computation 4 (1992) 415), so a detector that is right
//! stays as it is; and it has long tails, so one part that is far out does not drag the others along.
//!
//! The equations are sparse, and are solved by conjugate gradients.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn, SMatrix, SVector, Vector3};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

/// Tracks fall into so many groups, whose differences give the errors.
const GROUPS: usize = 16;
/// A track's weight halves at this chi2, which makes chance tracks harmless.
const HALF_WEIGHT_CHI2: f64 = 12.0;
/// A parameter further out than so many widths of its class gets a wider prior.
const OUTLIER_SIGMAS: f64 = 2.0;
const MAX_ITERATIONS: usize = 300;
/// In units of chi2.
const TOLERANCE: f64 = 0.02;
const NO_BLOCK: u32 = u32::MAX;

/// A node, and the derivatives of a track's pulls by its constants.
pub(super) type Term<const D: usize> = (usize, SMatrix<f32, 3, D>);
type Block<const D: usize> = (usize, usize, SMatrix<f64, D, D>);

/// The normal equations of some tracks, each of which has three pulls.
pub(super) struct Equations<const D: usize> {
    /// For each node, the tracks that depend on it.
    pub tracks: Vec<u32>,
    /// One triangle of the matrix, with its diagonal halved. `places` finds a pair of nodes in it.
    blocks: Vec<Block<D>>,
    places: Vec<u32>,
    /// For each group, the downhill gradient.
    gradients: [DVector<f64>; GROUPS],
    /// The sum of the weights; and of the curvatures, which are less, as weights fall when pulls grow.
    weight: f64,
    curvature: f64,
    blind: [DMatrix<f64>; 2],
    /// The derivatives of one further pull, and that pull.
    further: DVector<f64>,
    further_pull: f64,
}

impl<const D: usize> Equations<D> {
    pub fn new(nodes: usize) -> Self {
        Self {
            tracks: vec![0; nodes],
            blocks: Vec::new(),
            places: vec![NO_BLOCK; nodes * nodes],
            gradients: std::array::from_fn(|_| DVector::zeros(D * nodes)),
            weight: 0.0,
            curvature: 0.0,
            further: DVector::zeros(D * nodes),
            further_pull: 0.0,
            blind: std::array::from_fn(|_| DMatrix::zeros(D * nodes, 0)),
        }
    }

    /// Tracks that are not independent have the same `hash`.
    pub fn add(&mut self, pulls: Vector3<f32>, terms: &[Term<D>], hash: u64) {
        let chi2 = f64::from(pulls.norm_squared());
        let weight = HALF_WEIGHT_CHI2 / (HALF_WEIGHT_CHI2 + chi2);
        self.weight += weight;
        self.curvature += weight * (1.0 - 2.0 / 3.0 * (1.0 - weight));
        let gradient = &mut self.gradients[hash as usize % GROUPS];
        for (place, (node, derivatives)) in terms.iter().enumerate() {
            let weighted = derivatives.transpose() * weight as f32;
            self.tracks[*node] += 1;
            let mut own = gradient.fixed_rows_mut::<D>(D * node);
            own -= (weighted * pulls).cast::<f64>();
            for (later, (other, by_other)) in terms[place..].iter().enumerate() {
                let block = &mut self.places[node * self.tracks.len() + other];
                if *block == NO_BLOCK {
                    *block = self.blocks.len() as u32;
                    self.blocks.push((*node, *other, SMatrix::zeros()));
                }
                self.blocks[*block as usize].2 +=
                    (weighted * by_other * if later == 0 { 0.5 } else { 1.0 }).cast::<f64>();
            }
        }
    }

    /// Makes the tracks say nothing of some changes of the constants, which only the priors then hold. Each column of
    /// `modes` is one, and that of `amounts` measures how much of it any change holds.
    pub fn blind_to(&mut self, modes: DMatrix<f64>, amounts: DMatrix<f64>) {
        self.gradients.iter_mut().for_each(|gradient| *gradient -= &amounts * modes.tr_mul(gradient));
        self.blind = [modes, amounts];
    }

    /// Adds one measurement that is of no single track.
    pub fn measure(&mut self, pull: f64, derivatives: DVector<f64>) {
        (self.further_pull, self.further) = (pull, derivatives);
    }

    fn times(&self, constants: &DVector<f64>) -> DVector<f64> {
        let [modes, amounts] = &self.blind;
        let product = self.unblinded_times(&(constants - modes * amounts.tr_mul(constants)));
        &product - amounts * modes.tr_mul(&product) + &self.further * self.further.dot(constants)
    }

    /// The matrix as the tracks have it, times each column.
    pub fn response(&self, changes: &DMatrix<f64>) -> DMatrix<f64> {
        let mut product = changes.clone();
        product
            .column_iter_mut()
            .for_each(|mut column| column.copy_from(&self.unblinded_times(&column.clone_owned())));
        product
    }

    fn unblinded_times(&self, constants: &DVector<f64>) -> DVector<f64> {
        let mut product = DVector::zeros(constants.len());
        let (from, to) =
            (constants.as_slice().as_chunks::<D>().0, product.as_mut_slice().as_chunks_mut::<D>().0);
        for &(one, other, ref block) in &self.blocks {
            to[one] = (SVector::from(to[one]) + block * SVector::from(from[other])).into();
            to[other] = (SVector::from(to[other]) + block.transpose() * SVector::from(from[one])).into();
        }
        product
    }
}

#[derive(Clone, Copy)]
pub(super) struct Class {
    /// The r.m.s. of its parameters.
    width: f64,
    /// It holds while the tracks are too few to say.
    first_width: f64,
    min_width: f64,
}

impl Class {
    pub const fn new(width: f64, min_width: f64) -> Self {
        Self { width, first_width: width, min_width }
    }
}

pub(super) struct Fit<const D: usize> {
    /// For each node, the parameters that it shares, and how each moves its constants.
    shares: Vec<Vec<(usize, SVector<f64, D>)>>,
    classes: Vec<Class>,
    /// The shared parameters come first, and then `D` for each node.
    class_of: Vec<usize>,
    pub parameters: DVector<f64>,
}

impl<const D: usize> Fit<D> {
    pub fn new(
        shares: Vec<Vec<(usize, SVector<f64, D>)>>,
        classes: Vec<Class>,
        class_of: Vec<usize>,
    ) -> Self {
        Self { shares, classes, parameters: DVector::zeros(class_of.len()), class_of }
    }

    /// How many parameters are shared.
    pub fn shared(&self) -> usize {
        self.class_of.len() - D * self.shares.len()
    }

    /// `D` for each node.
    pub fn constants(&self, parameters: &DVector<f64>) -> DVector<f64> {
        let mut constants = parameters.rows_range(self.shared()..).into_owned();
        for (node, shares) in self.shares.iter().enumerate() {
            let mut own = constants.fixed_rows_mut::<D>(D * node);
            shares.iter().for_each(|&(parameter, by)| own += by * parameters[parameter]);
        }
        constants
    }

    /// A gradient by the constants, as one by the parameters.
    fn by_parameters(&self, by_constants: DVector<f64>) -> DVector<f64> {
        let shared = self.shared();
        let mut gradient = by_constants.insert_rows(0, shared, 0.0);
        for (node, shares) in self.shares.iter().enumerate() {
            let own = gradient.fixed_rows::<D>(shared + D * node).into_owned();
            shares.iter().for_each(|(parameter, by)| gradient[*parameter] += by.dot(&own));
        }
        gradient
    }

    /// The pulls are those that the present parameters leave. Each round fits the parameters, and then the priors.
    pub fn improve(&mut self, equations: &Equations<D>, rounds: usize) {
        let downhill =
            equations.gradients.iter().sum::<DVector<f64>>() - &equations.further * equations.further_pull;
        let wanted = self.by_parameters(downhill + equations.times(&self.constants(&self.parameters)));
        let (stiffness, signs) = (self.stiffness(equations), self.signs(0));
        let mut response = DVector::zeros(signs.len());
        for _ in 0..rounds {
            let Some(system) = System::new(self, equations, &stiffness) else { return };
            // The response to a random push on the prior says how much of each parameter the tracks determine.
            let push = signs.component_mul(&system.prior.map(f64::sqrt));
            let (parameters, pushed) = rayon::join(
                || system.solve(&wanted, self.parameters.clone()),
                || system.solve(&push, response),
            );
            (self.parameters, response) = (parameters, pushed);
            let mut sums = vec![(0.0, 0.0, 0.0_f64); self.classes.len()];
            for (place, &class) in self.class_of.iter().enumerate() {
                sums[class].0 +=
                    self.parameters[place].abs().min(OUTLIER_SIGMAS * self.classes[class].width).powi(2);
                sums[class].2 += 1.0;
                sums[class].1 += 1.0 - push[place] * response[place];
            }
            for (class, (squares, determined, count)) in self.classes.iter_mut().zip(sums) {
                // A prior narrows only as far as the tracks could tell it from none, or its errors would be too small.
                let distinct = (count.sqrt() - 1.0).max(0.0) / determined.max(f64::EPSILON);
                let least =
                    (class.width * distinct.sqrt().min(2.0)).clamp(class.min_width, class.first_width);
                class.width = (squares / determined.max(1.0)).sqrt().max(least);
            }
        }
    }

    /// Draws of the parameters' errors. The tracks' part comes from how their groups differ, so it holds whatever
    /// the pulls' true distribution.
    pub fn deviations(&self, equations: &Equations<D>) -> Vec<DVector<f64>> {
        let stiffness = self.stiffness(equations);
        let Some(system) = System::new(self, equations, &stiffness) else { return Vec::new() };
        let mean = equations.gradients.iter().sum::<DVector<f64>>() / GROUPS as f64;
        let scale = GROUPS as f64 / (GROUPS as f64 - 1.0).sqrt() * equations.weight / equations.curvature;
        let draw = |(group, gradient): (usize, &DVector<f64>)| {
            let of_prior = self.signs(1 + group).component_mul(&system.prior.map(f64::sqrt));
            let push = self.by_parameters(
                (gradient - &mean) * scale + &equations.further * if group % 2 == 0 { 1.0 } else { -1.0 },
            ) + of_prior;
            system.solve(&push, DVector::zeros(push.len()))
        };
        equations.gradients.par_iter().enumerate().map(draw).collect()
    }

    fn signs(&self, seed: usize) -> DVector<f64> {
        let is_up = |place: usize| xxh3_64([seed as u64, place as u64].as_bytes()) & 1 == 1;
        DVector::from_fn(self.class_of.len(), |place, _| if is_up(place) { 1.0 } else { -1.0 })
    }

    /// The parts of the matrix that are quick to solve: that of the shared parameters, and each node's own.
    fn stiffness(&self, equations: &Equations<D>) -> (DMatrix<f64>, Vec<SMatrix<f64, D, D>>) {
        let mut shared = DMatrix::zeros(self.shared(), self.shared());
        let mut own = vec![SMatrix::zeros(); self.shares.len()];
        for &(one, other, ref block) in &equations.blocks {
            if one == other {
                own[one] += block + block.transpose();
            }
            for (column, by) in &self.shares[other] {
                let moved = block * by;
                self.shares[one].iter().for_each(|(row, by)| shared[(*row, *column)] += by.dot(&moved));
            }
        }
        let ([modes, amounts], size) = (&equations.blind, self.shared());
        let response = equations.response(modes);
        let halved = &response - amounts * modes.tr_mul(&response) * 0.5;
        for (amount, response) in amounts.column_iter().zip(halved.column_iter()) {
            let [amount, response] = [amount, response].map(|column| self.by_parameters(column.into()));
            shared.ger(-1.0, &amount.rows(0, size), &response.rows(0, size), 1.0);
        }
        let further = self.by_parameters(equations.further.clone());
        shared.ger(0.5, &further.rows(0, size), &further.rows(0, size), 1.0);
        (&shared + shared.transpose(), own)
    }
}

/// The r.m.s. of each row over some draws.
pub(super) fn errors(draws: impl Iterator<Item = DVector<f64>>) -> Option<DVector<f32>> {
    let squares = Vec::from_iter(draws.map(|draw| draw.map(|value| value * value)));
    let mean = (!squares.is_empty()).then(|| squares.iter().sum::<DVector<f64>>() / squares.len() as f64)?;
    Some(mean.map(|variance| variance.sqrt() as f32))
}

/// The equations with the priors as they stand.
struct System<'a, const D: usize> {
    fit: &'a Fit<D>,
    equations: &'a Equations<D>,
    /// One over each parameter's variance.
    prior: DVector<f64>,
    shared: Cholesky<f64, Dyn>,
    own: Vec<SMatrix<f64, D, D>>,
}

impl<'a, const D: usize> System<'a, D> {
    /// `None` if rounding has left the matrix singular.
    fn new(
        fit: &'a Fit<D>,
        equations: &'a Equations<D>,
        (shared, own): &(DMatrix<f64>, Vec<SMatrix<f64, D, D>>),
    ) -> Option<Self> {
        let prior = fit.parameters.map_with_location(|place, _, value| {
            fit.classes[fit.class_of[place]].width.max(value.abs() / OUTLIER_SIGMAS).powi(-2)
        });
        let inverse = |(node, own): (usize, &SMatrix<f64, D, D>)| {
            (own + SMatrix::from_diagonal(&prior.fixed_rows::<D>(fit.shared() + D * node))).try_inverse()
        };
        let own = own.iter().enumerate().map(inverse).collect::<Option<_>>()?;
        let shared = (shared + DMatrix::from_diagonal(&prior.rows(0, fit.shared()))).cholesky()?;
        Some(Self { fit, equations, prior, shared, own })
    }

    fn times(&self, parameters: &DVector<f64>) -> DVector<f64> {
        self.fit.by_parameters(self.equations.times(&self.fit.constants(parameters)))
            + self.prior.component_mul(parameters)
    }

    fn roughly_solve(&self, wanted: &DVector<f64>) -> DVector<f64> {
        let (mut solution, shared) = (wanted.clone(), self.fit.shared());
        self.shared.solve_mut(&mut solution.rows_mut(0, shared));
        for (node, inverse) in self.own.iter().enumerate() {
            let first = shared + D * node;
            solution.fixed_rows_mut::<D>(first).copy_from(&(inverse * wanted.fixed_rows::<D>(first)));
        }
        solution
    }

    fn solve(&self, wanted: &DVector<f64>, mut solution: DVector<f64>) -> DVector<f64> {
        let mut residual = wanted - self.times(&solution);
        let mut direction = self.roughly_solve(&residual);
        let mut left = residual.dot(&direction);
        for _ in 0..MAX_ITERATIONS {
            if left.is_nan() || left < TOLERANCE {
                break;
            }
            let moved = self.times(&direction);
            let step = left / direction.dot(&moved);
            solution.axpy(step, &direction, 1.0);
            residual.axpy(-step, &moved, 1.0);
            let rough = self.roughly_solve(&residual);
            let before = std::mem::replace(&mut left, residual.dot(&rough));
            direction.axpy(1.0, &rough, left / before);
        }
        solution
    }
}

pub(super) fn median(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
