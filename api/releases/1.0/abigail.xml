<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='reach_tn_batch_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_binding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_collective' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_collectives_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_constant_source' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_custom_launch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_custom_node' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_binding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_collective' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_device_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_host' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_launch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_node' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_operator' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_driver_plan_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_host_memory_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_host_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_import' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_kernel_launch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_kernel_limits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_kernel_source' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_kernels_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_launch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_named_value' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_native_handles_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_node' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_operand_order_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_operator_definition' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_operator_description' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_packing_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_pinned_memory_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_streams_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_subgraph' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_subgraph_node' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_subgraph_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_subgraph_terms' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_subgraphs_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_tensor_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_timestamps_extension' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='reach_tn_value' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_driver_entry' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_comm_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_comm_create_subset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_comm_submit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_constant_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_device_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_device_trim' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_error_message' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_event_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_event_elapsed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_event_record' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_event_synchronize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_fail' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_collective' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_constant' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_input' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_node' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_output' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_add_symbol' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_combine_dims' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_compile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_get_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_graph_update_state' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_log' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_memory_allocate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_memory_find' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_memory_import' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_model_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_model_load_share' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_model_query' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_model_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_operator_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_operator_get_input_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_operator_get_output_type' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_operator_get_workspace_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_operator_launch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_query' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_query_item' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_results_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_results_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_retain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_runtime_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_runtime_register_operator' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sampler_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sampler_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sampler_sample' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sequence_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sequence_feed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sequence_query' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sequence_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_sequence_rewind' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_get_part' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_load_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_query' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_query_item' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_session_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_set_logger' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_status_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_clear_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_copy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_fill' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_synchronize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_wait_event' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tn_stream_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='&lt;stdin&gt;' language='LANG_C99'>
    <type-decl name='char' size-in-bits='8' id='type-id-1'/>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='1024' id='type-id-2'>
      <subrange length='128' type-id='type-id-3' id='type-id-4'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='type-id-5'/>
    <type-decl name='float' size-in-bits='32' id='type-id-6'/>
    <type-decl name='int' size-in-bits='32' id='type-id-7'/>
    <array-type-def dimensions='1' type-id='type-id-8' size-in-bits='512' id='type-id-9'>
      <subrange length='8' type-id='type-id-3' id='type-id-10'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='type-id-11'/>
    <class-decl name='tn_batch_extension' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-12'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='launch_batch' type-id='type-id-14' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_binding' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-15'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='memory' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='scalar' type-id='type-id-17' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_collective' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-18'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reduction' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dtype' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='peer' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='source' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='source_offset' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='target' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='target_offset' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_collectives_extension' size-in-bits='448' is-struct='yes' visibility='default' id='type-id-21'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='create_token' type-id='type-id-22' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='create_comm' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='destroy_comm' type-id='type-id-24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='accepts' type-id='type-id-25' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='launch' type-id='type-id-26' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='abort' type-id='type-id-24' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_constant_source' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='map' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='unmap' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='release' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user' type-id='type-id-17' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_custom_launch' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-31'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='block_count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arguments' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='argument_size' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='number' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='checks_indices' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_custom_node' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-32'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attributes' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='output_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='attribute_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver' size-in-bits='1152' is-struct='yes' visibility='default' id='type-id-35'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='abi_major' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='abi_minor' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='operators' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='operator_count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='enumerate' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='open' type-id='type-id-39' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='close' type-id='type-id-40' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='query' type-id='type-id-41' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='allocate' type-id='type-id-42' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='free' type-id='type-id-43' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='write' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='read' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='copy' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='create_plan' type-id='type-id-46' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='destroy_plan' type-id='type-id-47' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='launch' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='find_extension' type-id='type-id-49' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_binding' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-50'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='type-id-51' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_collective' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-52'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reduction' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dtype' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='peer' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_device_info' size-in-bits='1152' is-struct='yes' visibility='default' id='type-id-53'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='named_only' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='description' type-id='type-id-2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_host' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-54'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='abi_major' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='abi_minor' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fail' type-id='type-id-55' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='log' type-id='type-id-56' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_launch' size-in-bits='640' is-struct='yes' visibility='default' id='type-id-57'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plan' type-id='type-id-58' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='inputs' type-id='type-id-59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='outputs' type-id='type-id-59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='workspace' type-id='type-id-60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='fault' type-id='type-id-60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fault_code' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='label' type-id='type-id-36' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_node' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-61'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='label' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='outputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='attributes' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='output_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='attribute_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='operator_index' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_operator' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-62'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='attributes' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='version' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_driver_plan_info' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-63'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='workspace_size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='checks_indices' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='irreproducible' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_host_memory_extension' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-64'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='host_address' type-id='type-id-65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='import_host' type-id='type-id-66' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_host_tensor' size-in-bits='1280' is-struct='yes' visibility='default' id='type-id-67'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='type-id-68' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_import' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-69'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='byte_count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='host_address' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='native_handle' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='release' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user' type-id='type-id-17' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_kernel_launch' size-in-bits='640' is-struct='yes' visibility='default' id='type-id-70'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kernel' type-id='type-id-71' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='label' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='block_count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='buffers' type-id='type-id-59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='arguments' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='buffer_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='argument_size' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='fault' type-id='type-id-60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='fault_code' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='reports_faults' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_kernel_limits' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dialect_level' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='block_threads' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='local_memory_size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='supports_f64' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_kernel_source' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='text' type-id='type-id-36' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_kernels_extension' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='get_limits' type-id='type-id-75' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='build_kernel' type-id='type-id-76' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='find_kernel' type-id='type-id-77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='destroy_kernel' type-id='type-id-78' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='launch_kernel' type-id='type-id-79' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_launch' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-80'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='type-id-81' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='type-id-81' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='symbols' type-id='type-id-82' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='output_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='symbol_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='workspace' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='workspace_offset' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_named_value' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-83'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='type-id-84' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_native_handles_extension' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-85'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='buffer_handle' type-id='type-id-86' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='buffer_address' type-id='type-id-86' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stream_handle' type-id='type-id-87' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='import_buffer' type-id='type-id-88' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='import_stream' type-id='type-id-89' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_node' size-in-bits='448' is-struct='yes' visibility='default' id='type-id-90'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='operator_name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='label' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='type-id-91' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='attributes' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='attribute_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='version' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_operand_order_extension' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='choose_order' type-id='type-id-93' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_operator_definition' size-in-bits='576' is-struct='yes' visibility='default' id='type-id-94'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='schema' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='infer' type-id='type-id-95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='expand' type-id='type-id-96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='run_on_host' type-id='type-id-97' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='release' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='user' type-id='type-id-17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='kernel_source' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='plan_kernel' type-id='type-id-98' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_operator_description' size-in-bits='448' is-struct='yes' visibility='default' id='type-id-99'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='operator_name' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='inputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='outputs' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='attributes' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='output_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='attribute_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='version' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_packing_extension' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-100'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='choose_layout' type-id='type-id-101' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pack' type-id='type-id-102' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_pinned_memory_extension' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-103'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='allocate_pinned' type-id='type-id-104' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='free_pinned' type-id='type-id-105' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_streams_extension' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-106'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='create_stream' type-id='type-id-107' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='destroy_stream' type-id='type-id-108' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='create_event' type-id='type-id-109' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='destroy_event' type-id='type-id-110' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='record_event' type-id='type-id-111' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='wait_event' type-id='type-id-111' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='synchronize_event' type-id='type-id-112' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_subgraph' size-in-bits='640' is-struct='yes' visibility='default' id='type-id-113'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='label' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tensors' type-id='type-id-114' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nodes' type-id='type-id-115' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='inputs' type-id='type-id-116' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='outputs' type-id='type-id-116' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='tensor_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='node_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='input_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='output_count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='read_constant' type-id='type-id-117' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='context' type-id='type-id-17' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_subgraph_node' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-118'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='type-id-119' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='inputs' type-id='type-id-116' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='outputs' type-id='type-id-116' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='fault_code' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='reserved' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_subgraph_tensor' size-in-bits='1344' is-struct='yes' visibility='default' id='type-id-120'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='type-id-68' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='constant_id' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='constant_offset' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_subgraph_terms' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-121'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='only_between' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='checks_indices' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_subgraphs_extension' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-122'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='operators' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operator_count' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offer_node' type-id='type-id-123' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='compile' type-id='type-id-124' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_tensor_type' size-in-bits='1152' is-struct='yes' visibility='default' id='type-id-125'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='rank' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='strides' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='layout' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_timestamps_extension' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-126'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='elapsed' type-id='type-id-127' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tn_value' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-128'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='count' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='as' type-id='type-id-129' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='type-id-7' id='type-id-130'/>
    <typedef-decl name='__int64_t' type-id='type-id-11' id='type-id-131'/>
    <typedef-decl name='__uint32_t' type-id='type-id-132' id='type-id-133'/>
    <typedef-decl name='__uint64_t' type-id='type-id-3' id='type-id-134'/>
    <typedef-decl name='__uint8_t' type-id='type-id-135' id='type-id-136'/>
    <typedef-decl name='int32_t' type-id='type-id-130' id='type-id-137'/>
    <typedef-decl name='int64_t' type-id='type-id-131' id='type-id-8'/>
    <typedef-decl name='tn_binding' type-id='type-id-15' id='type-id-138'/>
    <typedef-decl name='tn_collective' type-id='type-id-18' id='type-id-139'/>
    <typedef-decl name='tn_comm' type-id='type-id-140' id='type-id-141'/>
    <typedef-decl name='tn_constant' type-id='type-id-142' id='type-id-143'/>
    <typedef-decl name='tn_constant_source' type-id='type-id-27' id='type-id-144'/>
    <typedef-decl name='tn_custom_launch' type-id='type-id-31' id='type-id-145'/>
    <typedef-decl name='tn_custom_node' type-id='type-id-32' id='type-id-146'/>
    <typedef-decl name='tn_device' type-id='type-id-147' id='type-id-148'/>
    <typedef-decl name='tn_driver' type-id='type-id-35' id='type-id-149'/>
    <typedef-decl name='tn_driver_binding' type-id='type-id-50' id='type-id-60'/>
    <typedef-decl name='tn_driver_buffer' type-id='type-id-150' id='type-id-151'/>
    <typedef-decl name='tn_driver_collective' type-id='type-id-52' id='type-id-152'/>
    <typedef-decl name='tn_driver_comm' type-id='type-id-153' id='type-id-154'/>
    <typedef-decl name='tn_driver_device' type-id='type-id-155' id='type-id-156'/>
    <typedef-decl name='tn_driver_device_info' type-id='type-id-53' id='type-id-157'/>
    <typedef-decl name='tn_driver_event' type-id='type-id-158' id='type-id-159'/>
    <typedef-decl name='tn_driver_host' type-id='type-id-54' id='type-id-160'/>
    <typedef-decl name='tn_driver_kernel' type-id='type-id-161' id='type-id-162'/>
    <typedef-decl name='tn_driver_launch' type-id='type-id-57' id='type-id-163'/>
    <typedef-decl name='tn_driver_node' type-id='type-id-61' id='type-id-164'/>
    <typedef-decl name='tn_driver_operator' type-id='type-id-62' id='type-id-165'/>
    <typedef-decl name='tn_driver_plan' type-id='type-id-166' id='type-id-167'/>
    <typedef-decl name='tn_driver_plan_info' type-id='type-id-63' id='type-id-168'/>
    <typedef-decl name='tn_driver_stream' type-id='type-id-169' id='type-id-170'/>
    <typedef-decl name='tn_dtype' type-id='type-id-19' id='type-id-20'/>
    <typedef-decl name='tn_event' type-id='type-id-171' id='type-id-172'/>
    <typedef-decl name='tn_graph' type-id='type-id-173' id='type-id-174'/>
    <typedef-decl name='tn_host_tensor' type-id='type-id-67' id='type-id-175'/>
    <typedef-decl name='tn_import' type-id='type-id-69' id='type-id-176'/>
    <typedef-decl name='tn_kernel_launch' type-id='type-id-70' id='type-id-177'/>
    <typedef-decl name='tn_kernel_limits' type-id='type-id-72' id='type-id-178'/>
    <typedef-decl name='tn_kernel_source' type-id='type-id-73' id='type-id-179'/>
    <typedef-decl name='tn_launch' type-id='type-id-80' id='type-id-180'/>
    <typedef-decl name='tn_log_function' type-id='type-id-181' id='type-id-182'/>
    <typedef-decl name='tn_memory' type-id='type-id-183' id='type-id-184'/>
    <typedef-decl name='tn_model' type-id='type-id-185' id='type-id-186'/>
    <typedef-decl name='tn_named_value' type-id='type-id-83' id='type-id-187'/>
    <typedef-decl name='tn_node' type-id='type-id-90' id='type-id-188'/>
    <typedef-decl name='tn_operator' type-id='type-id-189' id='type-id-190'/>
    <typedef-decl name='tn_operator_definition' type-id='type-id-94' id='type-id-191'/>
    <typedef-decl name='tn_operator_description' type-id='type-id-99' id='type-id-192'/>
    <typedef-decl name='tn_results' type-id='type-id-193' id='type-id-194'/>
    <typedef-decl name='tn_runtime' type-id='type-id-195' id='type-id-196'/>
    <typedef-decl name='tn_sampler' type-id='type-id-197' id='type-id-198'/>
    <typedef-decl name='tn_sequence' type-id='type-id-199' id='type-id-200'/>
    <typedef-decl name='tn_session' type-id='type-id-201' id='type-id-202'/>
    <typedef-decl name='tn_status' type-id='type-id-137' id='type-id-203'/>
    <typedef-decl name='tn_stream' type-id='type-id-204' id='type-id-205'/>
    <typedef-decl name='tn_subgraph' type-id='type-id-113' id='type-id-206'/>
    <typedef-decl name='tn_subgraph_node' type-id='type-id-118' id='type-id-207'/>
    <typedef-decl name='tn_subgraph_tensor' type-id='type-id-120' id='type-id-208'/>
    <typedef-decl name='tn_subgraph_terms' type-id='type-id-121' id='type-id-209'/>
    <typedef-decl name='tn_tensor_id' type-id='type-id-19' id='type-id-210'/>
    <typedef-decl name='tn_tensor_type' type-id='type-id-125' id='type-id-68'/>
    <typedef-decl name='tn_value' type-id='type-id-128' id='type-id-84'/>
    <typedef-decl name='uint32_t' type-id='type-id-133' id='type-id-19'/>
    <typedef-decl name='uint64_t' type-id='type-id-134' id='type-id-13'/>
    <typedef-decl name='uint8_t' type-id='type-id-136' id='type-id-211'/>
    <union-decl name='__anonymous_union__' size-in-bits='64' is-anonymous='yes' visibility='default' id='type-id-129'>
      <data-member access='public'>
        <var-decl name='integer' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='real' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='text' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='integers' type-id='type-id-82' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-135'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-132'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-3'/>
    <qualified-type-def type-id='type-id-1' const='yes' id='type-id-212'/>
    <pointer-type-def type-id='type-id-212' size-in-bits='64' id='type-id-36'/>
    <qualified-type-def type-id='type-id-36' const='yes' id='type-id-213'/>
    <pointer-type-def type-id='type-id-213' size-in-bits='64' id='type-id-214'/>
    <qualified-type-def type-id='type-id-6' const='yes' id='type-id-215'/>
    <pointer-type-def type-id='type-id-215' size-in-bits='64' id='type-id-216'/>
    <qualified-type-def type-id='type-id-8' const='yes' id='type-id-217'/>
    <pointer-type-def type-id='type-id-217' size-in-bits='64' id='type-id-82'/>
    <qualified-type-def type-id='type-id-138' const='yes' id='type-id-218'/>
    <pointer-type-def type-id='type-id-218' size-in-bits='64' id='type-id-81'/>
    <qualified-type-def type-id='type-id-139' const='yes' id='type-id-219'/>
    <pointer-type-def type-id='type-id-219' size-in-bits='64' id='type-id-220'/>
    <qualified-type-def type-id='type-id-144' const='yes' id='type-id-221'/>
    <pointer-type-def type-id='type-id-221' size-in-bits='64' id='type-id-222'/>
    <qualified-type-def type-id='type-id-146' const='yes' id='type-id-223'/>
    <pointer-type-def type-id='type-id-223' size-in-bits='64' id='type-id-224'/>
    <qualified-type-def type-id='type-id-149' const='yes' id='type-id-225'/>
    <pointer-type-def type-id='type-id-225' size-in-bits='64' id='type-id-226'/>
    <pointer-type-def type-id='type-id-226' size-in-bits='64' id='type-id-227'/>
    <qualified-type-def type-id='type-id-60' const='yes' id='type-id-228'/>
    <pointer-type-def type-id='type-id-228' size-in-bits='64' id='type-id-59'/>
    <qualified-type-def type-id='type-id-152' const='yes' id='type-id-229'/>
    <pointer-type-def type-id='type-id-229' size-in-bits='64' id='type-id-230'/>
    <qualified-type-def type-id='type-id-160' const='yes' id='type-id-231'/>
    <pointer-type-def type-id='type-id-231' size-in-bits='64' id='type-id-232'/>
    <qualified-type-def type-id='type-id-163' const='yes' id='type-id-233'/>
    <pointer-type-def type-id='type-id-233' size-in-bits='64' id='type-id-234'/>
    <qualified-type-def type-id='type-id-234' const='yes' id='type-id-235'/>
    <pointer-type-def type-id='type-id-235' size-in-bits='64' id='type-id-236'/>
    <qualified-type-def type-id='type-id-164' const='yes' id='type-id-237'/>
    <pointer-type-def type-id='type-id-237' size-in-bits='64' id='type-id-119'/>
    <qualified-type-def type-id='type-id-165' const='yes' id='type-id-238'/>
    <pointer-type-def type-id='type-id-238' size-in-bits='64' id='type-id-37'/>
    <qualified-type-def type-id='type-id-175' const='yes' id='type-id-239'/>
    <pointer-type-def type-id='type-id-239' size-in-bits='64' id='type-id-240'/>
    <qualified-type-def type-id='type-id-176' const='yes' id='type-id-241'/>
    <pointer-type-def type-id='type-id-241' size-in-bits='64' id='type-id-242'/>
    <qualified-type-def type-id='type-id-177' const='yes' id='type-id-243'/>
    <pointer-type-def type-id='type-id-243' size-in-bits='64' id='type-id-244'/>
    <qualified-type-def type-id='type-id-179' const='yes' id='type-id-245'/>
    <pointer-type-def type-id='type-id-245' size-in-bits='64' id='type-id-246'/>
    <qualified-type-def type-id='type-id-180' const='yes' id='type-id-247'/>
    <pointer-type-def type-id='type-id-247' size-in-bits='64' id='type-id-248'/>
    <qualified-type-def type-id='type-id-187' const='yes' id='type-id-249'/>
    <pointer-type-def type-id='type-id-249' size-in-bits='64' id='type-id-34'/>
    <qualified-type-def type-id='type-id-188' const='yes' id='type-id-250'/>
    <pointer-type-def type-id='type-id-250' size-in-bits='64' id='type-id-251'/>
    <qualified-type-def type-id='type-id-191' const='yes' id='type-id-252'/>
    <pointer-type-def type-id='type-id-252' size-in-bits='64' id='type-id-253'/>
    <qualified-type-def type-id='type-id-192' const='yes' id='type-id-254'/>
    <pointer-type-def type-id='type-id-254' size-in-bits='64' id='type-id-255'/>
    <qualified-type-def type-id='type-id-206' const='yes' id='type-id-256'/>
    <pointer-type-def type-id='type-id-256' size-in-bits='64' id='type-id-257'/>
    <qualified-type-def type-id='type-id-207' const='yes' id='type-id-258'/>
    <pointer-type-def type-id='type-id-258' size-in-bits='64' id='type-id-259'/>
    <qualified-type-def type-id='type-id-259' const='yes' id='type-id-260'/>
    <pointer-type-def type-id='type-id-260' size-in-bits='64' id='type-id-115'/>
    <qualified-type-def type-id='type-id-208' const='yes' id='type-id-261'/>
    <pointer-type-def type-id='type-id-261' size-in-bits='64' id='type-id-262'/>
    <qualified-type-def type-id='type-id-262' const='yes' id='type-id-263'/>
    <pointer-type-def type-id='type-id-263' size-in-bits='64' id='type-id-114'/>
    <qualified-type-def type-id='type-id-210' const='yes' id='type-id-264'/>
    <pointer-type-def type-id='type-id-264' size-in-bits='64' id='type-id-91'/>
    <qualified-type-def type-id='type-id-68' const='yes' id='type-id-265'/>
    <pointer-type-def type-id='type-id-265' size-in-bits='64' id='type-id-33'/>
    <qualified-type-def type-id='type-id-19' const='yes' id='type-id-266'/>
    <pointer-type-def type-id='type-id-266' size-in-bits='64' id='type-id-116'/>
    <pointer-type-def type-id='type-id-6' size-in-bits='64' id='type-id-267'/>
    <pointer-type-def type-id='type-id-8' size-in-bits='64' id='type-id-268'/>
    <pointer-type-def type-id='type-id-12' size-in-bits='64' id='type-id-269'/>
    <pointer-type-def type-id='type-id-15' size-in-bits='64' id='type-id-270'/>
    <pointer-type-def type-id='type-id-18' size-in-bits='64' id='type-id-271'/>
    <pointer-type-def type-id='type-id-21' size-in-bits='64' id='type-id-272'/>
    <pointer-type-def type-id='type-id-141' size-in-bits='64' id='type-id-273'/>
    <pointer-type-def type-id='type-id-273' size-in-bits='64' id='type-id-274'/>
    <pointer-type-def type-id='type-id-143' size-in-bits='64' id='type-id-275'/>
    <pointer-type-def type-id='type-id-275' size-in-bits='64' id='type-id-276'/>
    <pointer-type-def type-id='type-id-27' size-in-bits='64' id='type-id-277'/>
    <pointer-type-def type-id='type-id-31' size-in-bits='64' id='type-id-278'/>
    <pointer-type-def type-id='type-id-145' size-in-bits='64' id='type-id-279'/>
    <pointer-type-def type-id='type-id-32' size-in-bits='64' id='type-id-280'/>
    <pointer-type-def type-id='type-id-148' size-in-bits='64' id='type-id-281'/>
    <pointer-type-def type-id='type-id-281' size-in-bits='64' id='type-id-282'/>
    <pointer-type-def type-id='type-id-35' size-in-bits='64' id='type-id-283'/>
    <pointer-type-def type-id='type-id-50' size-in-bits='64' id='type-id-284'/>
    <pointer-type-def type-id='type-id-151' size-in-bits='64' id='type-id-51'/>
    <pointer-type-def type-id='type-id-51' size-in-bits='64' id='type-id-285'/>
    <pointer-type-def type-id='type-id-52' size-in-bits='64' id='type-id-286'/>
    <pointer-type-def type-id='type-id-154' size-in-bits='64' id='type-id-287'/>
    <pointer-type-def type-id='type-id-287' size-in-bits='64' id='type-id-288'/>
    <pointer-type-def type-id='type-id-156' size-in-bits='64' id='type-id-289'/>
    <pointer-type-def type-id='type-id-289' size-in-bits='64' id='type-id-290'/>
    <pointer-type-def type-id='type-id-53' size-in-bits='64' id='type-id-291'/>
    <pointer-type-def type-id='type-id-157' size-in-bits='64' id='type-id-292'/>
    <pointer-type-def type-id='type-id-159' size-in-bits='64' id='type-id-293'/>
    <pointer-type-def type-id='type-id-293' size-in-bits='64' id='type-id-294'/>
    <pointer-type-def type-id='type-id-54' size-in-bits='64' id='type-id-295'/>
    <pointer-type-def type-id='type-id-162' size-in-bits='64' id='type-id-71'/>
    <pointer-type-def type-id='type-id-71' size-in-bits='64' id='type-id-296'/>
    <pointer-type-def type-id='type-id-57' size-in-bits='64' id='type-id-297'/>
    <pointer-type-def type-id='type-id-61' size-in-bits='64' id='type-id-298'/>
    <pointer-type-def type-id='type-id-62' size-in-bits='64' id='type-id-299'/>
    <pointer-type-def type-id='type-id-167' size-in-bits='64' id='type-id-58'/>
    <pointer-type-def type-id='type-id-58' size-in-bits='64' id='type-id-300'/>
    <pointer-type-def type-id='type-id-63' size-in-bits='64' id='type-id-301'/>
    <pointer-type-def type-id='type-id-168' size-in-bits='64' id='type-id-302'/>
    <pointer-type-def type-id='type-id-170' size-in-bits='64' id='type-id-303'/>
    <pointer-type-def type-id='type-id-303' size-in-bits='64' id='type-id-304'/>
    <pointer-type-def type-id='type-id-172' size-in-bits='64' id='type-id-305'/>
    <pointer-type-def type-id='type-id-305' size-in-bits='64' id='type-id-306'/>
    <pointer-type-def type-id='type-id-174' size-in-bits='64' id='type-id-307'/>
    <pointer-type-def type-id='type-id-307' size-in-bits='64' id='type-id-308'/>
    <pointer-type-def type-id='type-id-64' size-in-bits='64' id='type-id-309'/>
    <pointer-type-def type-id='type-id-67' size-in-bits='64' id='type-id-310'/>
    <pointer-type-def type-id='type-id-175' size-in-bits='64' id='type-id-311'/>
    <pointer-type-def type-id='type-id-69' size-in-bits='64' id='type-id-312'/>
    <pointer-type-def type-id='type-id-70' size-in-bits='64' id='type-id-313'/>
    <pointer-type-def type-id='type-id-72' size-in-bits='64' id='type-id-314'/>
    <pointer-type-def type-id='type-id-178' size-in-bits='64' id='type-id-315'/>
    <pointer-type-def type-id='type-id-73' size-in-bits='64' id='type-id-316'/>
    <pointer-type-def type-id='type-id-74' size-in-bits='64' id='type-id-317'/>
    <pointer-type-def type-id='type-id-80' size-in-bits='64' id='type-id-318'/>
    <pointer-type-def type-id='type-id-184' size-in-bits='64' id='type-id-16'/>
    <pointer-type-def type-id='type-id-16' size-in-bits='64' id='type-id-319'/>
    <pointer-type-def type-id='type-id-186' size-in-bits='64' id='type-id-320'/>
    <pointer-type-def type-id='type-id-320' size-in-bits='64' id='type-id-321'/>
    <pointer-type-def type-id='type-id-83' size-in-bits='64' id='type-id-322'/>
    <pointer-type-def type-id='type-id-85' size-in-bits='64' id='type-id-323'/>
    <pointer-type-def type-id='type-id-90' size-in-bits='64' id='type-id-324'/>
    <pointer-type-def type-id='type-id-92' size-in-bits='64' id='type-id-325'/>
    <pointer-type-def type-id='type-id-190' size-in-bits='64' id='type-id-326'/>
    <pointer-type-def type-id='type-id-326' size-in-bits='64' id='type-id-327'/>
    <pointer-type-def type-id='type-id-94' size-in-bits='64' id='type-id-328'/>
    <pointer-type-def type-id='type-id-99' size-in-bits='64' id='type-id-329'/>
    <pointer-type-def type-id='type-id-100' size-in-bits='64' id='type-id-330'/>
    <pointer-type-def type-id='type-id-103' size-in-bits='64' id='type-id-331'/>
    <pointer-type-def type-id='type-id-194' size-in-bits='64' id='type-id-332'/>
    <pointer-type-def type-id='type-id-332' size-in-bits='64' id='type-id-333'/>
    <pointer-type-def type-id='type-id-196' size-in-bits='64' id='type-id-334'/>
    <pointer-type-def type-id='type-id-334' size-in-bits='64' id='type-id-335'/>
    <pointer-type-def type-id='type-id-198' size-in-bits='64' id='type-id-336'/>
    <pointer-type-def type-id='type-id-336' size-in-bits='64' id='type-id-337'/>
    <pointer-type-def type-id='type-id-200' size-in-bits='64' id='type-id-338'/>
    <pointer-type-def type-id='type-id-338' size-in-bits='64' id='type-id-339'/>
    <pointer-type-def type-id='type-id-202' size-in-bits='64' id='type-id-340'/>
    <pointer-type-def type-id='type-id-340' size-in-bits='64' id='type-id-341'/>
    <pointer-type-def type-id='type-id-205' size-in-bits='64' id='type-id-342'/>
    <pointer-type-def type-id='type-id-342' size-in-bits='64' id='type-id-343'/>
    <pointer-type-def type-id='type-id-106' size-in-bits='64' id='type-id-344'/>
    <pointer-type-def type-id='type-id-113' size-in-bits='64' id='type-id-345'/>
    <pointer-type-def type-id='type-id-118' size-in-bits='64' id='type-id-346'/>
    <pointer-type-def type-id='type-id-120' size-in-bits='64' id='type-id-347'/>
    <pointer-type-def type-id='type-id-121' size-in-bits='64' id='type-id-348'/>
    <pointer-type-def type-id='type-id-209' size-in-bits='64' id='type-id-349'/>
    <pointer-type-def type-id='type-id-122' size-in-bits='64' id='type-id-350'/>
    <pointer-type-def type-id='type-id-210' size-in-bits='64' id='type-id-351'/>
    <pointer-type-def type-id='type-id-125' size-in-bits='64' id='type-id-352'/>
    <pointer-type-def type-id='type-id-68' size-in-bits='64' id='type-id-353'/>
    <pointer-type-def type-id='type-id-126' size-in-bits='64' id='type-id-354'/>
    <pointer-type-def type-id='type-id-128' size-in-bits='64' id='type-id-355'/>
    <pointer-type-def type-id='type-id-84' size-in-bits='64' id='type-id-356'/>
    <pointer-type-def type-id='type-id-357' size-in-bits='64' id='type-id-117'/>
    <pointer-type-def type-id='type-id-358' size-in-bits='64' id='type-id-41'/>
    <pointer-type-def type-id='type-id-359' size-in-bits='64' id='type-id-77'/>
    <pointer-type-def type-id='type-id-360' size-in-bits='64' id='type-id-46'/>
    <pointer-type-def type-id='type-id-361' size-in-bits='64' id='type-id-123'/>
    <pointer-type-def type-id='type-id-362' size-in-bits='64' id='type-id-101'/>
    <pointer-type-def type-id='type-id-363' size-in-bits='64' id='type-id-76'/>
    <pointer-type-def type-id='type-id-364' size-in-bits='64' id='type-id-124'/>
    <pointer-type-def type-id='type-id-365' size-in-bits='64' id='type-id-102'/>
    <pointer-type-def type-id='type-id-366' size-in-bits='64' id='type-id-26'/>
    <pointer-type-def type-id='type-id-367' size-in-bits='64' id='type-id-112'/>
    <pointer-type-def type-id='type-id-368' size-in-bits='64' id='type-id-127'/>
    <pointer-type-def type-id='type-id-369' size-in-bits='64' id='type-id-107'/>
    <pointer-type-def type-id='type-id-370' size-in-bits='64' id='type-id-14'/>
    <pointer-type-def type-id='type-id-371' size-in-bits='64' id='type-id-48'/>
    <pointer-type-def type-id='type-id-372' size-in-bits='64' id='type-id-79'/>
    <pointer-type-def type-id='type-id-373' size-in-bits='64' id='type-id-111'/>
    <pointer-type-def type-id='type-id-374' size-in-bits='64' id='type-id-45'/>
    <pointer-type-def type-id='type-id-375' size-in-bits='64' id='type-id-44'/>
    <pointer-type-def type-id='type-id-376' size-in-bits='64' id='type-id-75'/>
    <pointer-type-def type-id='type-id-377' size-in-bits='64' id='type-id-109'/>
    <pointer-type-def type-id='type-id-378' size-in-bits='64' id='type-id-42'/>
    <pointer-type-def type-id='type-id-379' size-in-bits='64' id='type-id-89'/>
    <pointer-type-def type-id='type-id-380' size-in-bits='64' id='type-id-88'/>
    <pointer-type-def type-id='type-id-381' size-in-bits='64' id='type-id-104'/>
    <pointer-type-def type-id='type-id-382' size-in-bits='64' id='type-id-22'/>
    <pointer-type-def type-id='type-id-383' size-in-bits='64' id='type-id-23'/>
    <pointer-type-def type-id='type-id-384' size-in-bits='64' id='type-id-66'/>
    <pointer-type-def type-id='type-id-385' size-in-bits='64' id='type-id-55'/>
    <pointer-type-def type-id='type-id-386' size-in-bits='64' id='type-id-39'/>
    <pointer-type-def type-id='type-id-387' size-in-bits='64' id='type-id-38'/>
    <pointer-type-def type-id='type-id-388' size-in-bits='64' id='type-id-98'/>
    <pointer-type-def type-id='type-id-389' size-in-bits='64' id='type-id-97'/>
    <pointer-type-def type-id='type-id-390' size-in-bits='64' id='type-id-96'/>
    <pointer-type-def type-id='type-id-391' size-in-bits='64' id='type-id-95'/>
    <pointer-type-def type-id='type-id-392' size-in-bits='64' id='type-id-28'/>
    <pointer-type-def type-id='type-id-393' size-in-bits='64' id='type-id-25'/>
    <pointer-type-def type-id='type-id-394' size-in-bits='64' id='type-id-86'/>
    <pointer-type-def type-id='type-id-395' size-in-bits='64' id='type-id-87'/>
    <pointer-type-def type-id='type-id-19' size-in-bits='64' id='type-id-396'/>
    <pointer-type-def type-id='type-id-13' size-in-bits='64' id='type-id-397'/>
    <pointer-type-def type-id='type-id-398' size-in-bits='64' id='type-id-40'/>
    <pointer-type-def type-id='type-id-399' size-in-bits='64' id='type-id-93'/>
    <pointer-type-def type-id='type-id-400' size-in-bits='64' id='type-id-43'/>
    <pointer-type-def type-id='type-id-401' size-in-bits='64' id='type-id-24'/>
    <pointer-type-def type-id='type-id-402' size-in-bits='64' id='type-id-110'/>
    <pointer-type-def type-id='type-id-403' size-in-bits='64' id='type-id-78'/>
    <pointer-type-def type-id='type-id-404' size-in-bits='64' id='type-id-47'/>
    <pointer-type-def type-id='type-id-405' size-in-bits='64' id='type-id-108'/>
    <pointer-type-def type-id='type-id-406' size-in-bits='64' id='type-id-105'/>
    <pointer-type-def type-id='type-id-407' size-in-bits='64' id='type-id-56'/>
    <pointer-type-def type-id='type-id-408' size-in-bits='64' id='type-id-30'/>
    <pointer-type-def type-id='type-id-409' size-in-bits='64' id='type-id-181'/>
    <pointer-type-def type-id='type-id-410' size-in-bits='64' id='type-id-29'/>
    <pointer-type-def type-id='type-id-411' size-in-bits='64' id='type-id-17'/>
    <pointer-type-def type-id='type-id-412' size-in-bits='64' id='type-id-49'/>
    <pointer-type-def type-id='type-id-413' size-in-bits='64' id='type-id-65'/>
    <qualified-type-def type-id='type-id-17' const='yes' id='type-id-414'/>
    <pointer-type-def type-id='type-id-414' size-in-bits='64' id='type-id-415'/>
    <pointer-type-def type-id='type-id-17' size-in-bits='64' id='type-id-416'/>
    <class-decl name='tn_comm' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-140'/>
    <class-decl name='tn_constant' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-142'/>
    <class-decl name='tn_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-147'/>
    <class-decl name='tn_driver_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-150'/>
    <class-decl name='tn_driver_comm' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-153'/>
    <class-decl name='tn_driver_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-155'/>
    <class-decl name='tn_driver_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-158'/>
    <class-decl name='tn_driver_kernel' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-161'/>
    <class-decl name='tn_driver_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-166'/>
    <class-decl name='tn_driver_stream' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-169'/>
    <class-decl name='tn_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-171'/>
    <class-decl name='tn_graph' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-173'/>
    <class-decl name='tn_memory' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-183'/>
    <class-decl name='tn_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-185'/>
    <class-decl name='tn_operator' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-189'/>
    <class-decl name='tn_results' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-193'/>
    <class-decl name='tn_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-195'/>
    <class-decl name='tn_sampler' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-197'/>
    <class-decl name='tn_sequence' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-199'/>
    <class-decl name='tn_session' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-201'/>
    <class-decl name='tn_stream' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-204'/>
    <type-decl name='void' id='type-id-411'/>
    <function-decl name='tn_status_name' mangled-name='tn_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_status_name'>
      <parameter type-id='type-id-203'/>
      <return type-id='type-id-36'/>
    </function-decl>
    <function-decl name='tn_error_message' mangled-name='tn_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_error_message'>
      <return type-id='type-id-36'/>
    </function-decl>
    <function-decl name='tn_fail' mangled-name='tn_fail' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_fail'>
      <parameter type-id='type-id-203'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_set_logger' mangled-name='tn_set_logger' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_set_logger'>
      <parameter type-id='type-id-137'/>
      <parameter type-id='type-id-182'/>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_log' mangled-name='tn_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_log'>
      <parameter type-id='type-id-137'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_retain' mangled-name='tn_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_retain'>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_release' mangled-name='tn_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_release'>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_query' mangled-name='tn_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_query'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_query_item' mangled-name='tn_query_item' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_query_item'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_runtime_create' mangled-name='tn_runtime_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_runtime_create'>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-335'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_device_open' mangled-name='tn_device_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_device_open'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-282'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_device_trim' mangled-name='tn_device_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_device_trim'>
      <parameter type-id='type-id-281'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_memory_allocate' mangled-name='tn_memory_allocate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_memory_allocate'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-319'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_memory_import' mangled-name='tn_memory_import' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_memory_import'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-242'/>
      <parameter type-id='type-id-319'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_memory_find' mangled-name='tn_memory_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_memory_find'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-319'/>
      <parameter type-id='type-id-397'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_create' mangled-name='tn_stream_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_create'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-343'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_write' mangled-name='tn_stream_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_write'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-16'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_read' mangled-name='tn_stream_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_read'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-16'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_copy' mangled-name='tn_stream_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_copy'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-16'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-16'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_fill' mangled-name='tn_stream_fill' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_fill'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-16'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-211'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_synchronize' mangled-name='tn_stream_synchronize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_synchronize'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_clear_error' mangled-name='tn_stream_clear_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_clear_error'>
      <parameter type-id='type-id-342'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_event_create' mangled-name='tn_event_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_event_create'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-306'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_event_record' mangled-name='tn_event_record' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_event_record'>
      <parameter type-id='type-id-305'/>
      <parameter type-id='type-id-342'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_stream_wait_event' mangled-name='tn_stream_wait_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_stream_wait_event'>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-305'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_event_synchronize' mangled-name='tn_event_synchronize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_event_synchronize'>
      <parameter type-id='type-id-305'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_event_elapsed' mangled-name='tn_event_elapsed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_event_elapsed'>
      <parameter type-id='type-id-305'/>
      <parameter type-id='type-id-305'/>
      <parameter type-id='type-id-268'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_constant_create' mangled-name='tn_constant_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_constant_create'>
      <parameter type-id='type-id-33'/>
      <parameter type-id='type-id-222'/>
      <parameter type-id='type-id-276'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_create' mangled-name='tn_graph_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_create'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-308'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_symbol' mangled-name='tn_graph_add_symbol' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_symbol'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-268'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_combine_dims' mangled-name='tn_graph_combine_dims' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_combine_dims'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-268'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_input' mangled-name='tn_graph_add_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_input'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-33'/>
      <parameter type-id='type-id-351'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_constant' mangled-name='tn_graph_add_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_constant'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-275'/>
      <parameter type-id='type-id-351'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_node' mangled-name='tn_graph_add_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_node'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-251'/>
      <parameter type-id='type-id-351'/>
      <parameter type-id='type-id-19'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_get_type' mangled-name='tn_graph_get_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_get_type'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-210'/>
      <parameter type-id='type-id-353'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_output' mangled-name='tn_graph_add_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_output'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-210'/>
      <parameter type-id='type-id-82'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_update_state' mangled-name='tn_graph_update_state' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_update_state'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-210'/>
      <parameter type-id='type-id-210'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_compile' mangled-name='tn_graph_compile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_compile'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-327'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_operator_create' mangled-name='tn_operator_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_operator_create'>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-255'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-327'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_operator_get_input_type' mangled-name='tn_operator_get_input_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_operator_get_input_type'>
      <parameter type-id='type-id-326'/>
      <parameter type-id='type-id-82'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-353'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_operator_get_output_type' mangled-name='tn_operator_get_output_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_operator_get_output_type'>
      <parameter type-id='type-id-326'/>
      <parameter type-id='type-id-82'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-353'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_operator_get_workspace_size' mangled-name='tn_operator_get_workspace_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_operator_get_workspace_size'>
      <parameter type-id='type-id-326'/>
      <parameter type-id='type-id-82'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-397'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_operator_launch' mangled-name='tn_operator_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_operator_launch'>
      <parameter type-id='type-id-326'/>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-248'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_comm_create' mangled-name='tn_comm_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_comm_create'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-274'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_comm_create_subset' mangled-name='tn_comm_create_subset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_comm_create_subset'>
      <parameter type-id='type-id-273'/>
      <parameter type-id='type-id-116'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-274'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_comm_submit' mangled-name='tn_comm_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_comm_submit'>
      <parameter type-id='type-id-273'/>
      <parameter type-id='type-id-342'/>
      <parameter type-id='type-id-220'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_graph_add_collective' mangled-name='tn_graph_add_collective' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_graph_add_collective'>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-273'/>
      <parameter type-id='type-id-251'/>
      <parameter type-id='type-id-351'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_runtime_register_operator' mangled-name='tn_runtime_register_operator' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_runtime_register_operator'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-253'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tenon_driver_entry' mangled-name='tenon_driver_entry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_driver_entry'>
      <parameter type-id='type-id-232'/>
      <parameter type-id='type-id-227'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_model_load' mangled-name='tn_model_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_model_load'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-321'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_model_load_share' mangled-name='tn_model_load_share' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_model_load_share'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-273'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-321'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_model_release' mangled-name='tn_model_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_model_release'>
      <parameter type-id='type-id-320'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_model_query' mangled-name='tn_model_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_model_query'>
      <parameter type-id='type-id-320'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sequence_create' mangled-name='tn_sequence_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sequence_create'>
      <parameter type-id='type-id-320'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-339'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sequence_release' mangled-name='tn_sequence_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sequence_release'>
      <parameter type-id='type-id-338'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_sequence_query' mangled-name='tn_sequence_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sequence_query'>
      <parameter type-id='type-id-338'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sequence_feed' mangled-name='tn_sequence_feed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sequence_feed'>
      <parameter type-id='type-id-338'/>
      <parameter type-id='type-id-82'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-267'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sequence_rewind' mangled-name='tn_sequence_rewind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sequence_rewind'>
      <parameter type-id='type-id-338'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sampler_create' mangled-name='tn_sampler_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sampler_create'>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-337'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_sampler_release' mangled-name='tn_sampler_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sampler_release'>
      <parameter type-id='type-id-336'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_sampler_sample' mangled-name='tn_sampler_sample' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_sampler_sample'>
      <parameter type-id='type-id-336'/>
      <parameter type-id='type-id-216'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-268'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_load' mangled-name='tn_session_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_load'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-341'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_load_bytes' mangled-name='tn_session_load_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_load_bytes'>
      <parameter type-id='type-id-334'/>
      <parameter type-id='type-id-281'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-341'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_release' mangled-name='tn_session_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_release'>
      <parameter type-id='type-id-340'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='tn_session_query' mangled-name='tn_session_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_query'>
      <parameter type-id='type-id-340'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_query_item' mangled-name='tn_session_query_item' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_query_item'>
      <parameter type-id='type-id-340'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_get_part' mangled-name='tn_session_get_part' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_get_part'>
      <parameter type-id='type-id-340'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-327'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_session_run' mangled-name='tn_session_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_session_run'>
      <parameter type-id='type-id-340'/>
      <parameter type-id='type-id-240'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-214'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-333'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_results_get' mangled-name='tn_results_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_results_get'>
      <parameter type-id='type-id-332'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-311'/>
      <return type-id='type-id-203'/>
    </function-decl>
    <function-decl name='tn_results_release' mangled-name='tn_results_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tn_results_release'>
      <parameter type-id='type-id-332'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_tensor_type' mangled-name='reach_tn_tensor_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_tensor_type'>
      <parameter type-id='type-id-352'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_value' mangled-name='reach_tn_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_value'>
      <parameter type-id='type-id-355'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_named_value' mangled-name='reach_tn_named_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_named_value'>
      <parameter type-id='type-id-322'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_import' mangled-name='reach_tn_import' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_import'>
      <parameter type-id='type-id-312'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_constant_source' mangled-name='reach_tn_constant_source' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_constant_source'>
      <parameter type-id='type-id-277'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_node' mangled-name='reach_tn_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_node'>
      <parameter type-id='type-id-324'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_operator_description' mangled-name='reach_tn_operator_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_operator_description'>
      <parameter type-id='type-id-329'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_binding' mangled-name='reach_tn_binding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_binding'>
      <parameter type-id='type-id-270'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_launch' mangled-name='reach_tn_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_launch'>
      <parameter type-id='type-id-318'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_collective' mangled-name='reach_tn_collective' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_collective'>
      <parameter type-id='type-id-271'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_custom_node' mangled-name='reach_tn_custom_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_custom_node'>
      <parameter type-id='type-id-280'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_custom_launch' mangled-name='reach_tn_custom_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_custom_launch'>
      <parameter type-id='type-id-278'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_operator_definition' mangled-name='reach_tn_operator_definition' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_operator_definition'>
      <parameter type-id='type-id-328'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_host' mangled-name='reach_tn_driver_host' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_host'>
      <parameter type-id='type-id-295'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_device_info' mangled-name='reach_tn_driver_device_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_device_info'>
      <parameter type-id='type-id-291'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_operator' mangled-name='reach_tn_driver_operator' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_operator'>
      <parameter type-id='type-id-299'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_node' mangled-name='reach_tn_driver_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_node'>
      <parameter type-id='type-id-298'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_plan_info' mangled-name='reach_tn_driver_plan_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_plan_info'>
      <parameter type-id='type-id-301'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_binding' mangled-name='reach_tn_driver_binding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_binding'>
      <parameter type-id='type-id-284'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_launch' mangled-name='reach_tn_driver_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_launch'>
      <parameter type-id='type-id-297'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver' mangled-name='reach_tn_driver' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver'>
      <parameter type-id='type-id-283'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_streams_extension' mangled-name='reach_tn_streams_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_streams_extension'>
      <parameter type-id='type-id-344'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_timestamps_extension' mangled-name='reach_tn_timestamps_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_timestamps_extension'>
      <parameter type-id='type-id-354'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_batch_extension' mangled-name='reach_tn_batch_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_batch_extension'>
      <parameter type-id='type-id-269'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_host_memory_extension' mangled-name='reach_tn_host_memory_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_host_memory_extension'>
      <parameter type-id='type-id-309'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_pinned_memory_extension' mangled-name='reach_tn_pinned_memory_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_pinned_memory_extension'>
      <parameter type-id='type-id-331'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_native_handles_extension' mangled-name='reach_tn_native_handles_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_native_handles_extension'>
      <parameter type-id='type-id-323'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_packing_extension' mangled-name='reach_tn_packing_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_packing_extension'>
      <parameter type-id='type-id-330'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_operand_order_extension' mangled-name='reach_tn_operand_order_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_operand_order_extension'>
      <parameter type-id='type-id-325'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_driver_collective' mangled-name='reach_tn_driver_collective' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_driver_collective'>
      <parameter type-id='type-id-286'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_collectives_extension' mangled-name='reach_tn_collectives_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_collectives_extension'>
      <parameter type-id='type-id-272'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_kernel_limits' mangled-name='reach_tn_kernel_limits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_kernel_limits'>
      <parameter type-id='type-id-314'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_kernel_source' mangled-name='reach_tn_kernel_source' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_kernel_source'>
      <parameter type-id='type-id-316'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_kernel_launch' mangled-name='reach_tn_kernel_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_kernel_launch'>
      <parameter type-id='type-id-313'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_kernels_extension' mangled-name='reach_tn_kernels_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_kernels_extension'>
      <parameter type-id='type-id-317'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_subgraph_terms' mangled-name='reach_tn_subgraph_terms' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_subgraph_terms'>
      <parameter type-id='type-id-348'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_subgraph_tensor' mangled-name='reach_tn_subgraph_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_subgraph_tensor'>
      <parameter type-id='type-id-347'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_subgraph_node' mangled-name='reach_tn_subgraph_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_subgraph_node'>
      <parameter type-id='type-id-346'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_subgraph' mangled-name='reach_tn_subgraph' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_subgraph'>
      <parameter type-id='type-id-345'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_subgraphs_extension' mangled-name='reach_tn_subgraphs_extension' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_subgraphs_extension'>
      <parameter type-id='type-id-350'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-decl name='reach_tn_host_tensor' mangled-name='reach_tn_host_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='reach_tn_host_tensor'>
      <parameter type-id='type-id-310'/>
      <return type-id='type-id-411'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-357'>
      <parameter type-id='type-id-257'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-416'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-385'>
      <parameter type-id='type-id-203'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-358'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-356'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-359'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-36'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-296'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-360'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-302'/>
      <parameter type-id='type-id-300'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-361'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-349'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-362'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-397'/>
      <parameter type-id='type-id-397'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-363'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-246'/>
      <parameter type-id='type-id-296'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-364'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-257'/>
      <parameter type-id='type-id-302'/>
      <parameter type-id='type-id-300'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-365'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-33'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-51'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-366'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-287'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-230'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-60'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-367'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-293'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-368'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-293'/>
      <parameter type-id='type-id-293'/>
      <parameter type-id='type-id-268'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-369'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-304'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-374'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-375'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-370'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-236'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-397'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-371'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-234'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-372'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-244'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-373'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <parameter type-id='type-id-293'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-376'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-315'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-378'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-285'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-377'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-294'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-379'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-304'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-380'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-285'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-381'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-416'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-382'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-384'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-285'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-383'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-288'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-386'>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-290'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-387'>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-292'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-388'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-224'/>
      <parameter type-id='type-id-279'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-389'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-224'/>
      <parameter type-id='type-id-415'/>
      <parameter type-id='type-id-415'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-390'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-251'/>
      <parameter type-id='type-id-351'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-391'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-307'/>
      <parameter type-id='type-id-251'/>
      <parameter type-id='type-id-353'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-392'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-416'/>
      <return type-id='type-id-203'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-393'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-230'/>
      <return type-id='type-id-19'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-394'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-51'/>
      <return type-id='type-id-13'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-395'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <return type-id='type-id-13'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-407'>
      <parameter type-id='type-id-137'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-398'>
      <parameter type-id='type-id-289'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-399'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-396'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-400'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-51'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-401'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-287'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-402'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-293'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-403'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-404'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-58'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-405'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-303'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-406'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-408'>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-409'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-137'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-410'>
      <parameter type-id='type-id-17'/>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-411'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-412'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-36'/>
      <return type-id='type-id-17'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-413'>
      <parameter type-id='type-id-289'/>
      <parameter type-id='type-id-51'/>
      <return type-id='type-id-17'/>
    </function-type>
  </abi-instr>
</abi-corpus>
