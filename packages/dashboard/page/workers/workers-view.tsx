import type { VNode } from "preact";
import type { WorkerInfo } from "#core/model/run";
import type { DeadWorker } from "#store/workers/worker-registry";
import { useApiQuery, useMe } from "../api/feed.ts";
import { postJson } from "../api/request.ts";
import { Empty, Loading, PropertyList, RelativeTime, Table, useTitle } from "../components/common.tsx";
import { ConfirmButton } from "../components/confirm.tsx";
import { Bar, State } from "../components/states.tsx";
import { formatCount, formatNumber } from "../text/format.ts";

type Worker = WorkerInfo & { silent?: true };

export function WorkersView(): VNode {
  useTitle("Workers");
  const { workers, dead = [] } =
    useApiQuery<{ workers: Worker[]; dead: DeadWorker[] }>("/workers", 1.5).value ?? {};
  const mayDrain = useMe()?.role === "admin";
  return (
    <>
      <div class="heading">
        <h1>Workers</h1>
      </div>
      {workers !== undefined && workers.length > 0 && <Totals workers={workers} />}
      <div class="card flush">
        {workers === undefined && <Loading />}
        {workers?.length === 0 && (
          <Empty title="No worker is running" command="hostwave worker">
            Runs wait until there is one. Start it on a machine that can reach your hosts.
          </Empty>
        )}
        {workers !== undefined && workers.length > 0 && (
          <Table columns={["Worker", "Zone", "Load", "Hosts", "Connections", "Heartbeat", "State"]}>
            {workers.map((worker) => (
              <WorkerRow key={worker.id} worker={worker} all={workers} mayDrain={mayDrain} />
            ))}
          </Table>
        )}
      </div>
      {dead.length > 0 && <DeadWorkers dead={dead} />}
    </>
  );
}

function DeadWorkers({ dead }: { dead: DeadWorker[] }): VNode {
  return (
    <section class="card flush" aria-label="Workers that died">
      <Table columns={["Died in the last day", "Zone", "Last heartbeat", "State"]}>
        {dead.map(({ id, machine, zone, lastHeartbeat }) => (
          <tr key={id}>
            <td class="wide">
              <strong>{id}</strong>
              <div class="detail">{machine}</div>
            </td>
            <td data-label="Zone">{zone}</td>
            <td data-label="Last heartbeat">
              <RelativeTime time={lastHeartbeat} />
            </td>
            <td class="wide">
              <State state="lost" label="dead" />
            </td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function Totals({ workers }: { workers: WorkerInfo[] }): VNode {
  const sum = (field: "busy" | "concurrency" | "hosts" | "connections"): string =>
    formatNumber(workers.reduce((total, worker) => total + worker[field], 0));
  const facts = {
    Workers: formatNumber(workers.length),
    Zones: new Set(workers.map((worker) => worker.zone)).size,
    "Slots in use": `${sum("busy")} of ${sum("concurrency")}`,
    Hosts: sum("hosts"),
    Connections: sum("connections"),
  };
  return (
    <div class="card figures">
      <PropertyList facts={facts} />
    </div>
  );
}

function WorkerRow({ worker, all, mayDrain }: { worker: Worker; all: Worker[]; mayDrain: boolean }): VNode {
  const others = all.filter(
    (other) => other !== worker && other.zone === worker.zone && !other.draining && !other.silent,
  );
  const drain = (): Promise<unknown> => postJson(`/workers/${encodeURIComponent(worker.id)}/drain`);
  return (
    <tr>
      <td class="wide">
        <strong>{worker.id}</strong>
        <div class="detail">
          {worker.machine} · pid {worker.pid} · v{worker.version}
        </div>
      </td>
      <td data-label="Zone">{worker.zone}</td>
      <td data-label="Load">
        <Bar counts={{ running: worker.busy }} total={worker.concurrency} />
        <div class="detail">
          {worker.busy} of {formatCount(worker.concurrency, "slot")}
        </div>
      </td>
      <td data-label="Hosts">{formatNumber(worker.hosts)}</td>
      <td data-label="Connections">{formatNumber(worker.connections)}</td>
      <td data-label="Heartbeat">
        <RelativeTime time={worker.lastHeartbeat} />
      </td>
      <td class="wide">
        <div class="spread">
          {worker.silent ? (
            <State state="out_of_contact" label="not answering" />
          ) : worker.draining ? (
            <State state="paused" label="draining" />
          ) : worker.wrongSecret ? (
            <State state="failed" label="wrong secret" />
          ) : (
            <State state="ok" label="active" />
          )}
          {mayDrain && !worker.draining && (
            <ConfirmButton
              label="Drain"
              question={`Drain ${worker.id}?`}
              choices={[{ label: "Drain worker", danger: others.length === 0, onSelect: drain }]}
            >
              It hands back its {formatCount(worker.hosts, "host")} and exits. Jobs on hosts keep running.{" "}
              {others.length === 0
                ? `It is the last worker in zone ${worker.zone}: runs there will wait until another starts.`
                : `Zone ${worker.zone} has ${formatCount(others.length, "other worker")} to take over.`}
            </ConfirmButton>
          )}
        </div>
      </td>
    </tr>
  );
}
