import type { ReactNode } from "react";
import { useWindowedRows } from "./useWindowedRows";
import "./Table.css";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  width?: number | string;
  /** `wide-only` leaves it out on a phone, `roomy-only` wherever the table is cramped. */
  className?: string;
  titleHidden?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row, index: number) => string | number;
}

/** Mounts only the rows near the viewport. */
export function Table<Row>({ label, columns, rows, keyOf }: Props<Row>) {
  const { list, indexes, measure, before, after } = useWindowedRows<HTMLTableSectionElement>(rows.length);
  return (
    <div className="table">
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {columns.map(({ title, width, className, titleHidden }) => (
              <th key={title} scope="col" className={className} style={{ width }}>
                <span className={titleHidden ? "visually-hidden" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={list}>
          {before > 0 && <tr aria-hidden style={{ height: before }} />}
          {indexes.map((index) => {
            const row = rows[index] as Row;
            return (
              <tr key={keyOf(row, index)} ref={measure} data-index={index} aria-rowindex={index + 2}>
                {columns.map(({ title, cell, className }) => (
                  <td key={title} className={className}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            );
          })}
          {after > 0 && <tr aria-hidden style={{ height: after }} />}
        </tbody>
      </table>
    </div>
  );
}
