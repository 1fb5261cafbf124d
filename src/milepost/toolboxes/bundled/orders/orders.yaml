toolbox: orders
timezone: UTC

objects:
  orders:
    # The simulator reuses a fixed number of slots, so the demo can run for days without growing.
    key: [slot]
    fields:
      slot: integer
      order_id: text
      customer: text
      region: text
      warehouse: text
      product: text
      quantity: integer
      amount: "decimal(12,2)"
      status: text
      placed_at: timestamp
      shipped_at: timestamp

views:
  this_hour:
    sql: |
      SELECT date_trunc('hour', placed_at) AS hour, sum(amount) AS revenue, count(*) AS orders
      FROM orders
      WHERE status <> 'Cancelled' AND ($region IS NULL OR lower(region) = lower($region))
      GROUP BY date_trunc('hour', placed_at)
      ORDER BY hour DESC
      LIMIT 1
    parameters: &by_region
      region: {type: text, default: null}

  fulfilment:
    sql: |
      SELECT count(*) FILTER (WHERE status IN ('Placed', 'Paid', 'Packed')) AS waiting,
             avg(epoch(shipped_at) - epoch(placed_at)) AS seconds_to_ship
      FROM orders
      WHERE $region IS NULL OR lower(region) = lower($region)
    parameters: *by_region

  time_to_ship:
    sql: |
      SELECT date_trunc('minute', shipped_at) AS minute, warehouse,
             avg(epoch(shipped_at) - epoch(placed_at)) AS seconds_to_ship
      FROM orders
      WHERE shipped_at IS NOT NULL AND ($region IS NULL OR lower(region) = lower($region))
      GROUP BY date_trunc('minute', shipped_at), warehouse
      ORDER BY minute DESC, warehouse
      LIMIT 150
    parameters: *by_region

  revenue_by_region:
    sql: |
      SELECT region, sum(amount) AS revenue
      FROM orders
      WHERE status <> 'Cancelled'
      GROUP BY region
      ORDER BY revenue DESC

  orders_per_minute:
    sql: |
      SELECT date_trunc('minute', placed_at) AS minute, count(*) AS orders
      FROM orders
      WHERE $region IS NULL OR lower(region) = lower($region)
      GROUP BY date_trunc('minute', placed_at)
      ORDER BY minute DESC
      LIMIT 20
    parameters: *by_region

  latest_orders:
    sql: |
      SELECT order_id AS "order", placed_at, customer, region, product, status, amount
      FROM orders
      WHERE $region IS NULL OR lower(region) = lower($region)
      ORDER BY placed_at DESC
    parameters: *by_region

dashboards:
  orders:
    title: Orders
    description: Simulated traffic from a web shop. Enter a region, such as Europe, to follow only its orders.
    tiles:
      - {title: Revenue this hour, view: this_hour, chart: number, y: revenue, currency: USD}
      - {title: Orders this hour, view: this_hour, chart: number, y: orders}
      - {title: Waiting to ship, view: fulfilment, chart: number, y: waiting}
      - {title: Average time to ship, view: fulfilment, chart: number, y: seconds_to_ship, format: duration}
      - title: Time to ship by warehouse
        view: time_to_ship
        chart: line
        x: minute
        y: seconds_to_ship
        series: warehouse
        format: duration
        width: 8
      - {title: Revenue across all regions, view: revenue_by_region, chart: pie, currency: USD}
      - {title: Orders per minute, view: orders_per_minute, chart: bar, width: 4}
      - {title: Latest orders, view: latest_orders, currency: USD, width: 8, height: 3}
