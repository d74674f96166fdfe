use thresher_layout::Label;

use super::*;

fn chunk(sequence: u64) -> Counts {
    let label = Label { run: 7, sequence, ..Default::default() };
    Counts { label, fingerprint: sequence, frames: 10, ..Default::default() }
}

fn lost(sequence: u64, chunks: u64) -> Counts {
    Counts { fate: Fate::Lost { chunks }, frames: 0, ..chunk(sequence) }
}

#[test]
fn repeats_are_counted_once_and_gaps_are_named() {
    let mut ledger = Ledger::default();
    assert_eq!([5, 0, 2, 5].map(|n| ledger.admit(&chunk(n))), [true, true, true, false]);
    let run = ledger.run(7).unwrap();
    assert_eq!(Vec::from_iter(run.missing.clone()), [1..2, 3..5]);
    assert_eq!(
        run.shortfall().unwrap(),
        "run 7 is incomplete: 3 chunks are missing (1, 3 to 4), and its end is unknown"
    );
    assert_eq!(
        (run.totals.frames, run.announced_chunks, ledger.process_totals().repeated_chunks),
        (30, None, 1)
    );
}

#[test]
fn a_run_is_complete_once_all_chunks_up_to_the_last_have_come() {
    let mut ledger = Ledger::default();
    let mut last = chunk(1);
    last.label.last = true;
    ledger.admit(&last);
    assert!(!ledger.run(7).unwrap().is_complete());
    ledger.admit(&chunk(0));
    assert!(ledger.run(7).unwrap().is_complete());
}

#[test]
fn a_chunk_is_lost_only_if_it_is_never_stored() {
    let mut ledger = Ledger::default();
    assert!([chunk(1), lost(0, 4), chunk(3)].iter().all(|counts| ledger.admit(counts)));
    assert!(!ledger.admit(&lost(0, 4)));
    assert_eq!((ledger.process_totals().totals.chunks, ledger.process_totals().totals.lost_chunks), (2, 2));
    assert_eq!(Vec::from_iter(ledger.run(7).unwrap().lost.clone()), [0..1, 2..3]);
}

#[test]
fn two_different_chunks_under_one_id_are_both_admitted_once() {
    let mut ledger = Ledger::default();
    let other = Counts { fingerprint: 99, ..chunk(3) };
    assert_eq!([chunk(3), other.clone(), other].map(|counts| ledger.admit(&counts)), [true, true, false]);
    assert_eq!(ledger.process_totals().conflicting_chunks, 1);
}

#[test]
fn restored_totals_tell_a_repeat_from_a_run_number_used_again() {
    let mut before = Ledger::default();
    assert!((0..3).all(|n| before.admit(&chunk(n))));
    let mut after = Ledger::default();
    after.restore(serde_json::from_value(serde_json::json!(before.run(7))).unwrap());
    assert!((0..3).all(|n| !after.admit(&chunk(n))));
    assert!((0..3).all(|n| after.admit(&Counts { fingerprint: 99, ..chunk(n) })));
}

#[test]
fn bounded_totals_still_admit_every_missing_chunk() {
    let mut ledger = Ledger::default();
    let chunks = 4 * MAX_RANGES as u64;
    assert!((0..chunks).step_by(2).all(|n| ledger.admit(&chunk(n))));
    ledger.bound(7);
    assert_eq!(ledger.run(7).unwrap().missing.len(), MAX_RANGES + 1);
    assert!((1..chunks).step_by(2).all(|n| ledger.admit(&chunk(n))));
}

fn entry(sequence: u64, first_frame: u64) -> Counts {
    let counts = chunk(sequence);
    Counts { label: Label { first_frame, ..counts.label }, ..counts }
}

#[test]
fn gaps_and_overlaps_are_counted_in_any_order_and_a_sparse_gap_is_no_loss() {
    let sparse = Counts { sparse: true, ..entry(4, 1040) };
    let entries = [entry(0, 100), entry(1, 110), entry(2, 125), entry(3, 132), sparse];
    for order in [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [2, 0, 4, 1, 3]] {
        let mut ledger = Ledger::default();
        for &place in order.iter().chain(&order) {
            ledger.admit(&entries[place]);
        }
        let Totals { gap_frames, overlap_frames, skipped_frames, .. } = ledger.process_totals().totals;
        assert_eq!((gap_frames, overlap_frames, skipped_frames), (5, 3, 898), "{order:?}");
    }
}

#[test]
fn the_frames_of_a_lost_chunk_are_no_gap_besides() {
    let mut ledger = Ledger::default();
    assert!([entry(0, 0), lost(1, 2), entry(3, 30)].iter().all(|entry| ledger.admit(entry)));
    assert_eq!(
        (ledger.process_totals().totals.gap_frames, ledger.process_totals().totals.lost_chunks),
        (0, 2)
    );
}

#[test]
fn one_fingerprint_with_another_result_is_another_chunk_unless_the_settings_differ_too() {
    let mut ledger = Ledger::default();
    let other_result = Counts { digest: 1, ..entry(0, 0) };
    let mut judged_anew = Counts { digest: 2, ..entry(0, 0) };
    judged_anew.settings_hash = 5;
    assert_eq!(
        [entry(0, 0), other_result, judged_anew].map(|entry| ledger.admit(&entry)),
        [true, true, false]
    );
}

#[test]
fn repeats_are_known_however_long_ago_and_however_often_the_number_was_used() {
    let mut ledger = Ledger::default();
    let of_use = |first_frame| (0..40_000).map(move |sequence| entry(sequence, first_frame + 10 * sequence));
    assert!([0, 1].into_iter().flat_map(of_use).all(|entry| ledger.admit(&entry)));
    assert!([0, 1].into_iter().flat_map(of_use).step_by(97).all(|entry| !ledger.admit(&entry)));
    assert!(of_use(2).step_by(97).all(|entry| ledger.admit(&entry)));
}

#[test]
fn a_loss_in_the_second_use_of_a_run_number_is_counted_once() {
    let mut ledger = Ledger::default();
    assert!((0..3).all(|n| ledger.admit(&chunk(n))));
    let second = [Counts { fingerprint: 99, ..chunk(0) }, lost(1, 2), lost(1, 2)];
    assert_eq!(second.map(|counts| ledger.admit(&counts)), [true, true, false]);
    assert_eq!(ledger.process_totals().totals.lost_chunks, 2);
}
