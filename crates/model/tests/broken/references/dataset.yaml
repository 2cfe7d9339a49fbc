kind: dataset
name: web
entities: [visits, pages, page]
json_body: { filters: { site: site_id } }
