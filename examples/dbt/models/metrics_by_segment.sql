select * from logit_metrics('{{ ref("monthly_counts") }}', label, score, by := struct_pack(month, region), weight := weight)
