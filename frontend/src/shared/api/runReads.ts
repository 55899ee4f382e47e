import { api, bodyOf } from "./client";
import { allPages, pageAt } from "./paging";

export const readRun = (id: string) => bodyOf(api.GET("/api/v1/runs/{id}", { params: { path: { id } } }));

export const readOverview = (id: string) =>
  bodyOf(api.GET("/api/v1/runs/{id}/overview", { params: { path: { id } } }));

export const readReceipt = (id: string) =>
  bodyOf(api.GET("/api/v1/runs/{id}/receipt", { params: { path: { id } } }));

export const readSteps = (id: string, cursor?: string) =>
  bodyOf(api.GET("/api/v1/runs/{id}/nodes", { params: { path: { id }, query: pageAt(cursor) } }));

export const readProbes = (id: string) =>
  allPages((query) => api.GET("/api/v1/runs/{id}/probes", { params: { path: { id }, query } }));

export const readLoads = (id: string, node?: number) =>
  bodyOf(api.GET("/api/v1/runs/{id}/loads", { params: { path: { id }, query: { node } } }));

export const readJobs = (id: string, node?: number, cursor?: string) =>
  bodyOf(api.GET("/api/v1/runs/{id}/jobs", { params: { path: { id }, query: { ...pageAt(cursor), node } } }));

export const readEvents = (id: string, after: number, type?: string) =>
  bodyOf(api.GET("/api/v1/runs/{id}/events", { params: { path: { id }, query: { after, type } } }));
