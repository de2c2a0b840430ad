//! The Vulkan commands that run shaders.

macro_rules! commands {
    ($($number:literal $variant:ident $name:literal)*) => {
        /// A draw, dispatch or trace command, as numbered in the draw block.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum CommandKind {
            $(#[doc = concat!("`", $name, "`")] $variant = $number,)*
        }

        impl CommandKind {
            /// The command with this number, if there is one.
            #[doc(hidden)]
            pub const fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }

            /// The name that the specification's VUIDs use.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

commands! {
    1 Draw "vkCmdDraw"
    2 DrawIndexed "vkCmdDrawIndexed"
    3 DrawIndirect "vkCmdDrawIndirect"
    4 DrawIndexedIndirect "vkCmdDrawIndexedIndirect"
    5 DrawIndirectCount "vkCmdDrawIndirectCount"
    6 DrawIndexedIndirectCount "vkCmdDrawIndexedIndirectCount"
    7 DrawMulti "vkCmdDrawMultiEXT"
    8 DrawMultiIndexed "vkCmdDrawMultiIndexedEXT"
    9 DrawIndirectByteCount "vkCmdDrawIndirectByteCountEXT"
    10 DrawMeshTasks "vkCmdDrawMeshTasksEXT"
    11 DrawMeshTasksIndirect "vkCmdDrawMeshTasksIndirectEXT"
    12 DrawMeshTasksIndirectCount "vkCmdDrawMeshTasksIndirectCountEXT"
    13 DrawMeshTasksNv "vkCmdDrawMeshTasksNV"
    14 DrawMeshTasksIndirectNv "vkCmdDrawMeshTasksIndirectNV"
    15 DrawMeshTasksIndirectCountNv "vkCmdDrawMeshTasksIndirectCountNV"
    16 Dispatch "vkCmdDispatch"
    17 DispatchIndirect "vkCmdDispatchIndirect"
    18 DispatchBase "vkCmdDispatchBase"
    19 TraceRays "vkCmdTraceRaysKHR"
    20 TraceRaysIndirect "vkCmdTraceRaysIndirectKHR"
    21 TraceRaysIndirect2 "vkCmdTraceRaysIndirect2KHR"
    22 TraceRaysNv "vkCmdTraceRaysNV"
    23 ExecuteGeneratedCommands "vkCmdExecuteGeneratedCommandsEXT"
    24 ExecuteGeneratedCommandsNv "vkCmdExecuteGeneratedCommandsNV"
    25 DrawIndirect2 "vkCmdDrawIndirect2KHR"
    26 DrawIndexedIndirect2 "vkCmdDrawIndexedIndirect2KHR"
    27 DrawIndirectCount2 "vkCmdDrawIndirectCount2KHR"
    28 DrawIndexedIndirectCount2 "vkCmdDrawIndexedIndirectCount2KHR"
    29 DrawIndirectByteCount2 "vkCmdDrawIndirectByteCount2EXT"
    30 DrawMeshTasksIndirect2 "vkCmdDrawMeshTasksIndirect2EXT"
    31 DrawMeshTasksIndirectCount2 "vkCmdDrawMeshTasksIndirectCount2EXT"
    32 DispatchIndirect2 "vkCmdDispatchIndirect2KHR"
    33 DispatchTile "vkCmdDispatchTileQCOM"
}
