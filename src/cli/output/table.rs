//! Tables that fit a terminal. In a pipe nothing is dropped or cut.

use anstyle::Style;
use comfy_table::presets;
use unicode_width::UnicodeWidthStr;
use vkpick::core::text::printable;

use super::wrap::cut;
use super::{HEADING, MINOR, PLAIN, Page};

const GAP: usize = 2;

/// What may become of a column where the table is too wide. The first to be tried comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Its text goes under each row.
    MovesBelow,
    /// The lowest number is dropped first.
    IsDropped(u8),
    IsCut,
    Stays,
}

#[derive(Default)]
pub struct Row {
    pub cells: Vec<String>,
    pub style: Style,
    /// The lines under it.
    pub details: Vec<(Style, String)>,
}

pub struct Table {
    pub columns: Vec<(&'static str, Fit)>,
    pub rows: Vec<Row>,
}

impl Table {
    fn widths(&self) -> Vec<usize> {
        let mut widths: Vec<usize> = self
            .columns
            .iter()
            .map(|(title, _)| title.width())
            .collect();
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(&row.cells) {
                *width = cell.width().max(*width);
            }
        }
        widths
    }

    fn excess_over(&self, width: usize) -> usize {
        let total: usize = self.widths().iter().map(|column| column + GAP).sum();
        total.saturating_sub(width + GAP)
    }

    fn remove_column(&mut self, column: usize) {
        let (_, fit) = self.columns.remove(column);
        for row in &mut self.rows {
            let cell = row.cells.remove(column);
            if fit == Fit::MovesBelow && !cell.is_empty() {
                row.details.insert(0, (MINOR, cell));
            }
        }
    }

    fn fit_to(&mut self, width: usize) {
        while self.excess_over(width) > 0 {
            let fits = self.columns.iter().map(|(_, fit)| *fit).enumerate();
            match fits.min_by_key(|(_, fit)| *fit) {
                Some((column, fit)) if fit < Fit::IsCut => self.remove_column(column),
                _ => break,
            }
        }
        let mut widths = self.widths();
        for _ in 0..self.excess_over(width) {
            let cuttable = widths
                .iter_mut()
                .zip(&self.columns)
                .filter(|(_, (_, fit))| *fit == Fit::IsCut);
            if let Some(widest) = cuttable.map(|(width, _)| width).max() {
                *widest = widest.saturating_sub(1);
            }
        }
        for row in &mut self.rows {
            for (cell, width) in row.cells.iter_mut().zip(&widths) {
                *cell = cut(cell, *width);
            }
        }
    }

    pub fn write_to(mut self, page: &mut Page) {
        for cell in self.rows.iter_mut().flat_map(|row| &mut row.cells) {
            *cell = printable(cell);
        }
        if let Some(width) = page.width {
            self.fit_to(width);
        }
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(self.columns.iter().map(|(title, _)| title));
        table.add_rows(self.rows.iter().map(|row| &row.cells));
        for column in table.column_iter_mut() {
            column.set_padding((0, GAP as u16));
        }
        let mut lines = table.lines();
        page.verbatim_in(HEADING, lines.next().unwrap_or_default().trim_end());
        for (row, line) in self.rows.iter().zip(lines) {
            page.verbatim_in(row.style, line.trim_end());
            for (style, detail) in &row.details {
                page.styled(*style, &format!("     {detail}"));
            }
        }
    }
}

impl From<Vec<String>> for Row {
    fn from(cells: Vec<String>) -> Self {
        Self {
            cells,
            style: PLAIN,
            details: Vec::new(),
        }
    }
}
